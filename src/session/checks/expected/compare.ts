import { nameOf, type PciFunction } from '../../../pci/functions.js';
import { findKernelNames } from '../../../pci/kernel-names.js';
import type { LinkMode } from '../../../pci/link.js';
import { isExcluded, type Options } from '../../../settings/options.js';
import { grouped } from '../../../support/collections.js';
import { counted } from '../../../support/text.js';
import { type Finding, findingOn } from '../finding.js';
import type { Inventory } from '../inventory.js';
import { isOffBus } from '../loss-checks.js';
import type { Acceptance, Expected, ExpectedDevice, ExpectedPort } from './format.js';
import { isMatch, placeFinder } from './places.js';

/** An expected file, held against a machine. All but `missing` is in that machine's addresses. */
export interface Comparison {
  readonly missing: readonly Finding[];
  readonly links: ReadonlyMap<PciFunction, LinkMode>;
  /** Less those that are excluded, or whose devices are gone. */
  readonly ports: readonly ExpectedPort[];
  readonly accepted: readonly Acceptance[];
}

const KIND_NAMES = { switch: 'switch', gpu: 'GPU', nic: 'NIC', disk: 'disk', nvswitch: 'NVSwitch' };
const RESEAT =
  'Check its power, reseat it and its cables, and restart the machine. If it was taken out on purpose, edit the expected file.';

/** The place less its last function number, which the functions of one device share. */
const slotOf = ({ place }: ExpectedDevice): string => (place.includes('/') ? place.slice(0, -2) : place);
const placesAbove = ({ place }: ExpectedDevice): string[] =>
  [...place.matchAll(/\//g)].map(({ index }) => place.slice(0, index));

function missingFindings(
  absent: readonly ExpectedDevice[],
  inventory: Inventory,
  functionAt: (place: string) => PciFunction | undefined,
): Finding[] {
  const switches = new Set(absent.flatMap(({ kind, place }) => (kind === 'switch' ? place : [])));
  const byTopSwitch = grouped(absent, (device) => placesAbove(device).find((place) => switches.has(place)));
  const tops = byTopSwitch.get(undefined) ?? [];
  const firsts = new Map(tops.toReversed().map((device) => [slotOf(device), device]));
  return tops.flatMap((device) => {
    if (firsts.get(slotOf(device)) !== device) return [];
    const { kind, address, place, id } = device;
    const port = place.includes('/') ? functionAt(place.replace(/\/[^/]+$/, '')) : undefined;
    const other = functionAt(place);
    const below = byTopSwitch.get(place)?.length ?? 0;
    const fact = [
      `this ${KIND_NAMES[kind]} is missing${port ? ` from port ${port.address}` : ''}`,
      below > 0 ? `, with ${counted(below, 'device')} below it` : '',
      other ? `. ${nameOf(other, inventory.names)} is in its place.` : '.',
    ].join('');
    const [vendorId, deviceId] = (id ?? '').split(':').map((part) => parseInt(part, 16));
    const name = id ? inventory.names.of(vendorId, deviceId) : `Any ${KIND_NAMES[kind]}`;
    const summary = `this ${KIND_NAMES[kind]} is missing.`;
    return findingOn(address, name, { check: 'device-missing', severity: 'error', fact, summary, remedy: RESEAT });
  });
}

export function compareExpected(expected: Expected, inventory: Inventory, options: Options): Comparison {
  const functionAt = placeFinder(expected.devices, inventory.roots);
  /** By their addresses in the file. */
  const found = new Map<string, PciFunction>();
  const links = new Map<PciFunction, LinkMode>();
  const absent: ExpectedDevice[] = [];
  for (const device of expected.devices) {
    const each = functionAt(device.place);
    if (isMatch(device, each)) {
      found.set(device.address, each);
      if (device.link) links.set(each, device.link);
    } else {
      absent.push(device);
    }
  }

  const gone = new Set(absent.map(({ address }) => address));
  const kernelNames = options.excluded.length > 0 ? findKernelNames(options.sysfs) : undefined;
  const ports = expected.ports.flatMap((wanted) => {
    const each = found.get(wanted.address) ?? inventory.byAddress.get(wanted.address);
    const address = each?.address ?? wanted.address;
    const names = kernelNames?.get(address)?.flatMap((name) => [name, `${name}:${wanted.port}`]) ?? [];
    const isMoot = gone.has(wanted.address) || isOffBus(inventory, each) || isExcluded(options, ...names);
    return isMoot ? [] : { ...wanted, address };
  });
  const addresses = new Map(expected.devices.map(({ place, address }) => [place, address]));
  const accepted = expected.accepted.map((each) => {
    const listed = addresses.get(each.device) ?? each.device;
    return {
      ...each,
      device: (found.get(listed) ?? (gone.has(listed) ? undefined : functionAt(listed)))?.address ?? listed,
    };
  });
  const asked = absent.filter(({ address }) => !isExcluded(options, address));
  return { missing: missingFindings(asked, inventory, functionAt), links, ports, accepted };
}

/** An accepted finding stays, as information, with its reason. */
export function accept(finding: Finding, accepted: readonly Acceptance[]): Finding {
  const { check, device, severity, fact } = finding;
  const rule = accepted.find((each) => each.check === check && (each.device === '*' || each.device === device));
  if (!rule || severity === 'info') return finding;
  return { check, device, severity: 'info', fact: `${fact} Accepted: ${rule.reason}` };
}
