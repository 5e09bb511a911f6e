import { type Fabric, narrowestHop } from '../../pci/fabric.js';
import { endsOf, facesDown, isEndDevice, type PciFunction, subtreeOf } from '../../pci/functions.js';
import { capacityOf, formatLink, generationOf, shortfall } from '../../pci/link.js';
import { withPrefix } from '../../support/text.js';
import type { Finding, Inventory } from './finding.js';

/** Utilization from 0 to 1, for the GPUs whose driver tells it. */
export type GpuLoads = ReadonlyMap<string, number>;

/** Below this, a GPU may still be saving power. */
const BUSY = 0.5;
const AMD = 0x1002;

const REPAIR =
  "Reseat the card, its riser and its cables, and check the slot's bifurcation and speed in the firmware settings.";
const RETRY = 'A GPU slows its link to save power. Run doctor again while it is busy.';

const IDLE = { check: 'link-idle', severity: 'info' } as const;
const DOUBTFUL = { check: 'link-degraded', severity: 'warning' } as const;

const isLowerEnd = (each: PciFunction): boolean => !facesDown(each) && endsOf(each).lower === each;

/** The GPU that decides a link's speed: the one at its lower end, or the one behind its own card's switch. */
function gpuOn(lower: PciFunction): PciFunction | undefined {
  const gpu = subtreeOf(lower).find(({ kind }) => kind === 'gpu');
  return gpu?.vendorId === lower.vendorId ? gpu : undefined;
}

/** The lower ends of the links that run below what both their ends can do. */
function slowLinks(fabric: Fabric): PciFunction[] {
  return fabric.functions.filter((each) => {
    const { current, expected } = fabric.linkOf(each);
    return isLowerEnd(each) && shortfall(current, expected).length > 0;
  });
}

/** Whether judging the links needs to know how busy the GPUs are. */
export const needsGpuLoads = (fabric: Fabric): boolean => slowLinks(fabric).some(gpuOn);

function judge(inventory: Inventory, lower: PciFunction, loads: GpuLoads): Finding {
  const { current, expected } = inventory.linkOf(lower);
  const state = `its link to ${String(lower.parent?.address)} runs at ${formatLink(current)}`;
  const fact = `${state}, though both ends can do ${formatLink(expected)}.`;
  const degraded = { check: 'link-degraded', severity: 'error', fact, remedy: REPAIR } as const;
  const gpu = gpuOn(lower);
  if (!gpu) return inventory.about(lower, degraded);

  const load = loads.get(gpu.address);
  const isNarrow = shortfall(current, expected).includes('width');
  const isGen1 = generationOf(current) === 1;
  // Only AMD's GPUs also give up lanes to save power, and they do so at their lowest speed.
  if (isNarrow && !(gpu.vendorId === AMD && isGen1)) return inventory.about(lower, degraded);
  if (load !== undefined && load >= BUSY)
    return inventory.about(lower, { ...degraded, fact: `${fact} The GPU is busy.` });
  const known = load === undefined ? "The GPU's load is unknown." : 'The GPU is idle.';
  const verdict = load !== undefined || isGen1 ? IDLE : DOUBTFUL;
  return inventory.about(lower, { ...verdict, fact: `${fact} ${known}`, remedy: RETRY });
}

/** Where the other end is hidden, a slow link may be all that end can do. */
function unverifiedLinks(inventory: Inventory): Finding[] {
  return inventory.functions.filter(isLowerEnd).flatMap((each) => {
    const { current, max, expected } = inventory.linkOf(each);
    if (shortfall(current, max).every((part) => expected?.[part] !== undefined)) return [];
    return inventory.about(each, {
      check: 'link-unverified',
      severity: 'info',
      fact: `its link runs at ${formatLink(current)} and it can do ${formatLink(max)}, but the other end's limit is unknown.`,
      remedy: 'In a virtual machine, run doctor on the host.',
    });
  });
}

function silentFunctions(inventory: Inventory): Finding[] {
  const isSilent = (each?: PciFunction): boolean => each !== undefined && inventory.linkOf(each).status === 'silent';
  return inventory.functions
    .filter((each) => isSilent(each) && !isSilent(each.parent))
    .map((each) =>
      inventory.about(each, {
        check: 'device-lost',
        severity: 'error',
        fact: 'its registers read as all ones, so it has fallen off the bus.',
        remedy: 'Look for the cause in the kernel log, check power and cooling, and restart the machine.',
      }),
    );
}

export function checkLinks(inventory: Inventory, loads: GpuLoads): Finding[] {
  const slow = slowLinks(inventory).map((lower) => judge(inventory, lower, loads));
  const { length } = inventory.functions.filter((each) => {
    const { current, expected } = inventory.linkOf(each);
    return isLowerEnd(each) && current && expected;
  });
  const fact = `Links compared with what both their ends can do: ${length}. Running below that: ${slow.length}.`;
  const coverage: Finding = { check: 'link-coverage', severity: 'info', device: '', fact };
  return [...silentFunctions(inventory), ...slow, ...unverifiedLinks(inventory), coverage];
}

/** The narrowest hop of each GPU, NIC and disk. It is a warning where that is not the device's own link. */
export function checkPaths(inventory: Inventory): Finding[] {
  return inventory.functions.filter(isEndDevice).flatMap((each) => {
    const hop = narrowestHop(inventory, each);
    if (!hop) return [];
    const [link, own] = [inventory.linkOf(hop).current, inventory.linkOf(each).current];
    const size = `${formatLink(link)} (${withPrefix(capacityOf(link), 'B/s')})`;
    const finding = { check: 'narrowest-hop', severity: 'info' } as const;
    if (hop === endsOf(each).lower)
      return inventory.about(each, { ...finding, fact: `its narrowest hop is its own link, ${size}.` });
    const fact = `its narrowest hop is the link above ${hop.address}, ${size}. Its own runs at ${formatLink(own)}.`;
    // A link that is below its ends has a finding of its own, which knows whether that is a fault.
    const isByDesign = shortfall(link, inventory.linkOf(hop).expected).length === 0;
    if (!isByDesign || !(capacityOf(link) < capacityOf(own))) return inventory.about(each, { ...finding, fact });
    const remedy = 'Traffic to and from the host cannot go faster than this. If it must, use a faster slot.';
    return inventory.about(each, { ...finding, severity: 'warning', fact, remedy });
  });
}
