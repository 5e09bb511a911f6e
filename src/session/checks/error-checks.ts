import { type AerCounts, describeType, parseAerCounts, SEVERITIES, type Severity, typesIn } from '../../pci/aer.js';
import type { AerRegisters } from '../../pci/config-space.js';
import { capitalized, listed } from '../../support/text.js';
import type { Finding } from './finding.js';
import type { Inventory } from './inventory.js';

/** Probing for devices at boot leaves these set on healthy machines. */
const LEFT_BY_PROBING = ['advisory_nonfatal', 'unsupported_request'];

const REPAIR = 'Find the time and cause in the kernel log. Then reseat or replace the card, its riser or its cable.';
const WATCH =
  'The link recovered each time. If "lanescope watch" shows the count rising, reseat the card, its riser and its cables.';
const CLEAR =
  'These flags tell neither how often nor when, and may date from link training at boot. Clear them with "setpci -s ADDRESS ECAP_AER+10.l=ffffffff", and run doctor again after some load. If they return, reseat the card and its cables.';

function counted(severity: Severity, { messages = 0n, byType }: AerCounts): Omit<Finding, 'device'>[] {
  const seen = [...byType].filter(([, count]) => count > 0n);
  if (messages === 0n && seen.length === 0) return [];
  const counts =
    seen.length > 0 ? listed(seen.map(([type, count]) => `${count} ${describeType(type)}`)) : `${messages} in all`;
  const isMild = severity === 'correctable';
  const fact = `${severity} errors since boot: ${counts}.`;
  const summary = `${capitalized(severity)} errors have been counted since boot.`;
  return [
    { check: 'aer-count', severity: isMild ? 'warning' : 'error', fact, summary, remedy: isMild ? WATCH : REPAIR },
  ];
}

function latched({ correctable, correctableMask, uncorrectable, fatal }: AerRegisters): Omit<Finding, 'device'>[] {
  const statuses = { correctable, nonfatal: uncorrectable & ~fatal, fatal: uncorrectable & fatal };
  const masked = typesIn('correctable', correctable & correctableMask);
  return SEVERITIES.flatMap((severity) => {
    const types = typesIn(severity, statuses[severity]).filter((type) => !LEFT_BY_PROBING.includes(type));
    if (types.length === 0) return [];
    const isMild = severity === 'correctable';
    const uncounted =
      isMild && types.every((type) => masked.includes(type)) ? ' They are masked, so never counted.' : '';
    return {
      check: 'aer-latched',
      severity: severity === 'fatal' ? 'error' : 'warning',
      fact: `${severity} errors are latched: ${listed(types.map(describeType))}.${uncounted}`,
      summary: `${capitalized(severity)} errors are latched.`,
      remedy: isMild ? CLEAR : REPAIR,
    };
  });
}

export function checkErrors(inventory: Inventory): Finding[] {
  const { configs, aerFiles: files } = inventory;
  const findings = inventory.functions.flatMap((each, index) => {
    const registers = configs.get(each.address)?.aer;
    return [
      ...SEVERITIES.flatMap((severity, file) => counted(severity, parseAerCounts(files[index][file]))),
      ...(registers ? latched(registers) : []),
    ].map((finding) => inventory.about(each, finding));
  });
  const counting = files.filter((own) => own.some((file) => typeof file !== 'string')).length;
  const fact =
    counting === 0
      ? 'No function has AER counters, so errors on the links would go unseen here.'
      : `Functions with AER counters: ${counting} of ${files.length}. A count of zero does not prove a clean link: the kernel counts neither masked errors nor those that firmware handles first.`;
  return [...findings, { check: 'aer-coverage', severity: 'info', device: '', fact }];
}
