// Links that are not wires. Their registers hold a fixed value that says nothing of what they carry.

import { endsOf, pathOf, type PciFunction, VENDORS } from './functions.js';
import { generationOf, type LinkMode } from './link.js';

/** Each kind, as it ends the sentence "The link is …". */
export const PLACEHOLDERS = {
  internal: 'inside a card or processor',
  coherent: 'a stand-in for NVLink-C2C or Infinity Fabric',
  tunnel: 'a USB4 or Thunderbolt tunnel',
  emulated: 'emulated',
} as const;

export type Placeholder = keyof typeof PLACEHOLDERS;

type Limits = (each: PciFunction) => LinkMode | undefined;

const oneOf =
  (vendor: number, devices: readonly number[]) =>
  ({ vendorId, deviceId }: PciFunction): boolean =>
    vendorId === vendor && devices.includes(deviceId);

/** The upstream ports of DG1, Alchemist and Battlemage cards. */
const isArcSwitch = oneOf(VENDORS.intel, [0x4910, 0x4fa0, 0x4fa1, 0xe2ff]);
/** What leads to an APU's graphics, and to the other parts of a Ryzen or EPYC. */
const isAmdInternalPort = oneOf(VENDORS.amdCpu, [0x13e5, 0x1454, 0x1484, 0x14b9, 0x15db, 0x15dc, 0x1635, 0x1648]);
/** GH200, GB200 and GB300, as in the kernel's nvgrace-gpu driver, and GB10. */
const isGraceGpu = oneOf(VENDORS.nvidia, [0x2342, 0x2345, 0x2348, 0x2941, 0x31c2, 0x2e12]);
/** The MI250X that hangs on an EPYC by Infinity Fabric, and MI300A. */
const isFabricGpu = oneOf(VENDORS.amd, [0x7408, 0x74a0]);
const isAmdTunnelPort = oneOf(VENDORS.amdCpu, [0x14cd]);
// prettier-ignore
const isIntelTunnelPort = oneOf(VENDORS.intel, [
  0x461f, 0x462f, 0x463f, 0x466e, 0x7ec4, 0x7ec5, 0x7ec6, 0x7ec7, 0x8a1d, 0x8a1f, 0x8a21, 0x8a23,
  0x9a23, 0x9a25, 0x9a27, 0x9a29, 0x9a2b, 0x9a2d, 0x9a2f, 0x9a31, 0xa72f, 0xa73f, 0xa76e,
]);
// prettier-ignore
const isThunderboltSwitch = oneOf(VENDORS.intel, [
  0x0b26, 0x1136, 0x1513, 0x1547, 0x1549, 0x1567, 0x1569, 0x156b, 0x156d, 0x1576, 0x1578, 0x157e,
  0x15c0, 0x15d3, 0x15da, 0x15e7, 0x15ea, 0x15ef, 0x5786, 0x57a4,
]);
/** QEMU's ioh3420 root port borrows the ids of a real one. */
const isBorrowedRootPort = oneOf(VENDORS.intel, [0x3420]);
/** QEMU, virtio, VMware and Hyper-V. */
const HYPERVISORS = [0x1b36, 0x1af4, 0x15ad, 0x1414];
const TEXAS_INSTRUMENTS = 0x104c;

const devicesBehind = (upstream: PciFunction): PciFunction[] => upstream.children.flatMap(({ children }) => children);

/** Whether it is the upstream port of a switch that is part of a GPU. amdgpu goes by the vendor too. */
function isCardSwitch(each: PciFunction | undefined): each is PciFunction {
  if (each?.kind !== 'upstream-port') return false;
  if (each.vendorId === VENDORS.amd || isArcSwitch(each)) return true;
  const isIntelGpu = ({ kind, vendorId }: PciFunction): boolean => kind === 'gpu' && vendorId === VENDORS.intel;
  return each.vendorId === VENDORS.intel && !isThunderboltSwitch(each) && devicesBehind(each).some(isIntelGpu);
}

/** The GPU that decides a link's speed: the one at its lower end, or the one behind its own card's switch. */
export function gpuOn(lower: PciFunction): PciFunction | undefined {
  if (lower.kind === 'gpu') return lower;
  return isCardSwitch(lower) ? devicesBehind(lower).find((each) => each.kind === 'gpu' || each.excluded) : undefined;
}

/** Whether a hypervisor makes it up. A real device that was passed in below one still reads its real link. */
export function isEmulated(each: PciFunction): boolean {
  if (HYPERVISORS.includes(each.vendorId) || isBorrowedRootPort(each)) return true;
  // QEMU's switch has the ids of a real chip too.
  return each.vendorId === TEXAS_INSTRUMENTS && pathOf(each).slice(1).some(isEmulated);
}

function isCoherent(upper: PciFunction | undefined, lower: PciFunction, limitOf: Limits): boolean {
  const gpu = gpuOn(lower);
  if (!gpu) return false;
  // For ids that are newer than this list: no slot of an NVIDIA processor gives a GPU a single lane.
  const isSideband = upper?.vendorId === VENDORS.nvidia && upper.kind === 'root-port' && limitOf(upper)?.width === 1;
  return isGraceGpu(gpu) || isFabricGpu(gpu) || isSideband;
}

/** An enclosure's switch has tunnels above it and on to the next one, but real wires to its slots. */
function isTunnel(upper: PciFunction, lower: PciFunction | undefined, limitOf: Limits): boolean {
  if (isIntelTunnelPort(upper) || isAmdTunnelPort(upper)) return true;
  if (!lower) return false;
  if (lower.removable && !upper.removable) return true;
  if (isThunderboltSwitch(upper) && isThunderboltSwitch(lower)) return true;
  // USB4 has the ends of a tunnel claim 2.5 GT/s.
  const claimsGen1 = (each: PciFunction): boolean =>
    (each.removable || isThunderboltSwitch(each)) && generationOf(limitOf(each)) === 1;
  return claimsGen1(upper) || (lower.kind === 'upstream-port' && claimsGen1(lower));
}

/** What the link that a function is on really is, unless it is a wire. `limitOf` gives what an end claims it can do. */
export function placeholderOf(each: PciFunction, limitOf: Limits): Placeholder | undefined {
  const { upper, lower } = endsOf(each);
  if ((upper && isEmulated(upper)) || (lower && isEmulated(lower))) return 'emulated';
  if (lower && isCoherent(upper, lower, limitOf)) return 'coherent';
  if (upper && (isCardSwitch(upper.parent) || isAmdInternalPort(upper))) return 'internal';
  return upper && isTunnel(upper, lower, limitOf) ? 'tunnel' : undefined;
}
