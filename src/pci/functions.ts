// What each PCI function is and where it sits. The kernel answers all of this from memory, so it wakes nothing.

import { existsSync, readlinkSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { textOf } from '../native/read-files.js';
import { isPciAddress } from './pci-address.js';
import type { PciNames } from './pci-names.js';
import { readEach } from './read-each.js';
import { entriesOf } from './sysfs.js';

export type FunctionKind =
  'root-port' | 'upstream-port' | 'downstream-port' | 'bridge' | 'gpu' | 'nic' | 'disk' | 'other';

export interface PciFunction {
  readonly address: string;
  readonly folder: string;
  /** NaN where the file is odd. */
  readonly vendorId: number;
  readonly deviceId: number;
  /** Class and subclass, such as 0x0302. */
  readonly classCode: number;
  /** An SR-IOV function, which borrows the link of its physical one. */
  readonly virtual: boolean;
  /** The kernel's mark for what lies beyond a USB4 or Thunderbolt socket. */
  readonly removable: boolean;
  /** By `--exclude`. No file of it has been opened, and none may be, so only its place is known. */
  readonly excluded: boolean;
  kind: FunctionKind;
  parent?: PciFunction;
  /** By address. */
  readonly children: PciFunction[];
}

export const VENDORS = { nvidia: 0x10de, amd: 0x1002, amdCpu: 0x1022, intel: 0x8086 };

const BRIDGE = 0x0604;
/** Other makers' VGA controllers are the consoles of management boards and virtual machines. */
const GPU_MAKERS = [VENDORS.nvidia, VENDORS.amd, VENDORS.intel];
/** IDE and SATA. */
export const CHIPSET_STORAGE = [0x0101, 0x0106];

export const isEndDevice = ({ kind }: { kind: FunctionKind }): boolean => ['gpu', 'nic', 'disk'].includes(kind);

/** Whether its link leads away from the processor. */
export const facesDown = ({ kind }: { kind: FunctionKind }): boolean =>
  kind === 'root-port' || kind === 'downstream-port';

export const isNvSwitch = ({ vendorId, classCode }: PciFunction): boolean =>
  vendorId === VENDORS.nvidia && classCode === 0x0680;

function endpointKind({ classCode, vendorId, deviceId, virtual }: PciFunction): FunctionKind {
  // A Broadcom switch's management endpoint calls itself a SAS controller.
  if (virtual || (vendorId === 0x1000 && deviceId === 0x00b2)) return 'other';
  if (classCode === 0x0300) return GPU_MAKERS.includes(vendorId) ? 'gpu' : 'other';
  if (classCode === 0x0302 || classCode === 0x0380 || classCode === 0x1200) return 'gpu';
  if (classCode >> 8 === 0x02 || classCode === 0x0c06) return 'nic';
  return classCode >> 8 === 0x01 ? 'disk' : 'other';
}

/** An excluded function is a bridge if it has children in its own domain. A VMD controller's are in another. */
function isBridge({ address, classCode, excluded, children }: PciFunction): boolean {
  return excluded ? children.some((child) => child.address.startsWith(address.slice(0, -7))) : classCode === BRIDGE;
}

/** The kernel gives link files only to PCI Express functions. QEMU's bridge from PCIe to PCI has them, but is no port. */
function isPort(each: PciFunction): boolean {
  if (!isBridge(each) || (each.vendorId === 0x1b36 && each.deviceId === 0x000e)) return false;
  return each.excluded || ['current_link_speed', 'max_link_speed'].some((file) => existsSync(`${each.folder}/${file}`));
}

/** By position, because the type in config space needs root. Its parent's kind must be settled. */
function bridgeKind(each: PciFunction): FunctionKind {
  const { parent, children } = each;
  if (parent?.kind === 'bridge' || !isPort(each)) return 'bridge';
  if (parent?.kind === 'upstream-port') return 'downstream-port';
  const ports = children.filter(isPort);
  if (parent && facesDown(parent)) return ports.length > 0 ? 'upstream-port' : 'bridge';
  // A link has only device 0 at its lower end, so this is a switch that was passed to a virtual machine.
  return ports.some(({ address }) => !/:00\.\d$/.test(address)) ? 'upstream-port' : 'root-port';
}

/** The function and all below it, each before its children. */
export function subtreeOf(top: PciFunction): PciFunction[] {
  return [top, ...top.children.flatMap(subtreeOf)];
}

/** The function and all above it, nearest first. */
export function pathOf(from: PciFunction): PciFunction[] {
  return from.parent ? [from, ...pathOf(from.parent)] : [from];
}

/** Both ends of the link that a function is on. The lower end of a device with several functions is the first. */
export function endsOf(each: PciFunction): { upper?: PciFunction; lower?: PciFunction } {
  const upper = facesDown(each) ? each : each.parent && facesDown(each.parent) ? each.parent : undefined;
  return { upper, lower: upper ? upper.children.at(0) : each };
}

export function nameOf({ vendorId, deviceId }: PciFunction, names: PciNames): string {
  return Number.isInteger(vendorId) && Number.isInteger(deviceId) ? names.of(vendorId, deviceId) : 'Unknown device';
}

export function listAddresses(sysfs: string): string[] {
  return entriesOf(join(sysfs, 'bus/pci/devices')).filter(isPciAddress);
}

/** Its real folder, which is quicker to open files in than the link to it, and the function above it. */
function locate(list: string, address: string): { address: string; folder: string; above?: string } {
  try {
    const target = readlinkSync(`${list}/${address}`);
    return { address, folder: resolve(list, target), above: target.split('/').filter(isPciAddress).at(-2) };
  } catch {
    return { address, folder: `${list}/${address}` };
  }
}

/** Every function, each before its children. One that is removed meanwhile is left out. */
export async function findFunctions(
  sysfs: string,
  addresses = listAddresses(sysfs),
  excludedAddresses: ReadonlySet<string> = new Set(),
  read = readEach,
): Promise<PciFunction[]> {
  if (addresses.length === 0) return [];
  const list = realpathSync.native(join(sysfs, 'bus/pci/devices'));
  const places = addresses.map((address) => locate(list, address));
  const readable = places.filter(({ address }) => !excludedAddresses.has(address));
  const files = await read(readable, ['vendor', 'device', 'class', 'removable']);
  const texts = new Map(readable.map((place, index) => [place, files[index].map(textOf)]));
  const found = new Map<string, PciFunction>();
  for (const place of places) {
    const { address, folder } = place;
    const own = texts.get(place);
    const [vendorId, deviceId, fullClass] = [0, 1, 2].map((file) => parseInt(own?.[file] ?? '', 16));
    if (own && Number.isNaN(vendorId) && !existsSync(folder)) continue;
    const ids = { vendorId, deviceId, classCode: fullClass >> 8 };
    const marks = { virtual: !!own && existsSync(`${folder}/physfn`), removable: own?.[3] === 'removable' };
    found.set(address, { address, folder, ...ids, ...marks, excluded: !own, kind: 'other', children: [] });
  }
  for (const { address, above = '' } of places) {
    const [child, parent] = [found.get(address), found.get(above)];
    if (!child || !parent) continue;
    child.parent = parent;
    parent.children.push(child);
  }
  const functions = [...found.values()].filter(({ parent }) => !parent).flatMap(subtreeOf);
  for (const each of functions) each.kind = isBridge(each) ? bridgeKind(each) : endpointKind(each);
  return functions;
}
