import { counted, jsonText, printable } from '../../support/text.js';
import { type Finding, FINDING_SEVERITIES } from './finding.js';

/** Findings of one kind under one heading, with their remedy once. */
export function findingsText(findings: readonly Finding[]): string {
  const groups = new Map<string, Finding[]>();
  for (const finding of findings) {
    const key = [finding.severity, finding.check, finding.remedy].join();
    const group = groups.get(key) ?? [];
    group.push(finding);
    groups.set(key, group);
  }
  // The most serious come last, where a terminal leaves them in view.
  const ordered = FINDING_SEVERITIES.toReversed().flatMap((severity) =>
    [...groups.values()].filter(([first]) => first.severity === severity),
  );
  const paragraphs = ordered.map((group) => {
    const [{ severity, check, remedy }] = group;
    const facts = group.map(({ device, fact }) => `  ${device && `${device}  `}${fact}`);
    return [`${severity}: ${check}`, ...facts, ...(remedy ? [`  -> ${remedy}`] : [])].map(printable).join('\n');
  });
  const count = (severity: Finding['severity']): string =>
    counted(findings.filter((finding) => finding.severity === severity).length, severity);
  return [...paragraphs, `${count('error')} and ${count('warning')}.`].join('\n\n');
}

export function findingsJson(findings: readonly Finding[]): string {
  const plain = findings.map(({ check, severity, device, fact, remedy }) => {
    return { check, severity, device, message: printable(remedy ? `${fact} ${remedy}` : fact) };
  });
  return jsonText({ findings: plain }, 2);
}
