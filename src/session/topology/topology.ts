import { hostname } from 'node:os';
import { join } from 'node:path';
import { textOf } from '../../native/read-files.js';
import { findDisks, namespaceOf } from '../../pci/disks.js';
import { type Fabric, narrowestHop, readFabric } from '../../pci/fabric.js';
import { type FunctionKind, isEndDevice, nameOf, type PciFunction, readEach, subtreeOf } from '../../pci/functions.js';
import type { LinkState } from '../../pci/link-reader.js';
import type { LinkMode } from '../../pci/link.js';
import { PciNames } from '../../pci/pci-names.js';
import { entriesOf, pciAddressOf } from '../../pci/sysfs.js';
import type { Machine } from '../../recording/machine.js';
import type { Options } from '../../settings/options.js';
import type { Chip } from '../../sources/h3p/chip.js';
import { findChips } from '../../sources/h3p/find-chips.js';
import { Failure, messageOf } from '../../support/errors.js';
import { simulatedSwitch } from './simulated-switch.js';
import { findPortIds } from './switch-ports.js';

/** One PCI function. What is not known is left out. */
export interface TopologyNode {
  /** Empty for a port of a simulated switch. */
  readonly address: string;
  readonly kind: FunctionKind;
  readonly name: string;
  /** Its interfaces and disks, such as eth0, mlx5_0 or nvme0n1. */
  readonly kernelNames?: readonly string[];
  readonly numaNode?: number;
  /** Why it has no `link`, where that is known. */
  readonly status?: Exclude<LinkState['status'], 'awake'>;
  /** The link below a root or downstream port, and the link above anything else. */
  readonly link?: LinkMode;
  readonly maxLink?: LinkMode;
  /** The lesser of what the link's two ends can do. */
  readonly expectedLink?: LinkMode;
  /** Of a GPU, NIC or disk: the link that carries least on its way to the processor, by its lower end. */
  readonly narrowestHop?: { readonly address: string; readonly link?: LinkMode };
  /** Of an H3P switch's upstream port: what `--device` takes. */
  readonly switchIndex?: number;
  /** Of a switch port: what `--port` takes. */
  readonly port?: number;
  readonly simulated?: true;
  readonly children: readonly TopologyNode[];
}

/** The PCIe tree, as plain data that survives JSON. */
export interface Topology {
  readonly roots: readonly TopologyNode[];
  /** How many chipset and virtual functions are left out. */
  readonly folded: number;
}

/** IDE and SATA. */
const CHIPSET_STORAGE = [0x0101, 0x0106];

function findKernelNames(sysfs: string): Map<string | undefined, string[]> {
  const inClass = (folder: string): { name: string; address?: string }[] =>
    entriesOf(folder).map((name) => ({ name, address: pciAddressOf(sysfs, join(folder, name)) }));
  const all = [...inClass(join(sysfs, 'class/net')), ...inClass(join(sysfs, 'class/infiniband')), ...findDisks(sysfs)];
  const names = new Map<string | undefined, string[]>();
  for (const { name, address } of all) {
    if (address !== undefined) names.set(address, [...(names.get(address) ?? []), namespaceOf(name)]);
  }
  return names;
}

/** The trees that hold a GPU, NIC, disk or switch, less their virtual functions. */
function unfolded({ functions }: Fabric, kernelNames: ReadonlyMap<string | undefined, unknown>): PciFunction[] {
  const matters = (each: PciFunction): boolean =>
    each.kind === 'upstream-port' ||
    (isEndDevice(each) && (!CHIPSET_STORAGE.includes(each.classCode) || kernelNames.has(each.address)));
  const trees = functions.filter(({ parent }) => !parent).map(subtreeOf);
  return trees.flatMap((tree) => (tree.some(matters) ? tree.filter(({ virtual }) => !virtual) : []));
}

/** None where the library or the permission is missing, unless the options ask for them. */
async function switchesOf(options: Options): Promise<Chip[]> {
  try {
    return await findChips(options);
  } catch (error) {
    if (error instanceof Failure && !options.simulate && options.h3pLibrary === undefined) return [];
    throw error;
  }
}

/** Reads the tree without waking a sleeping device. With `all`, nothing is folded away. */
export async function readTopology(options: Options, { all = false } = {}): Promise<Topology> {
  const fabric = await readFabric(options);
  const chips = await switchesOf(options);
  const portIds = await findPortIds(fabric, chips);
  const kernelNames = findKernelNames(options.sysfs);
  const shown = all ? fabric.functions : unfolded(fabric, kernelNames);
  const numaFiles = await readEach(shown, ['numa_node']);
  const numaNodes = new Map(shown.map((each, index) => [each, textOf(numaFiles[index][0]) ?? '']));
  const names = new PciNames();

  const nodeOf = (each: PciFunction): TopologyNode => {
    const { address, kind, children } = each;
    const { status, current, max, expected } = fabric.linkOf(each);
    const hop = isEndDevice(each) ? narrowestHop(fabric, each) : undefined;
    return {
      address,
      kind,
      name: nameOf(each, names),
      kernelNames: kernelNames.get(address),
      numaNode: /^\d+$/.test(numaNodes.get(each) ?? '') ? Number(numaNodes.get(each)) : undefined,
      status: status === 'awake' ? undefined : status,
      link: current,
      maxLink: max,
      expectedLink: expected,
      narrowestHop: hop && { address: hop.address, link: fabric.linkOf(hop).current },
      switchIndex: chips.find((chip) => chip.address === address)?.index,
      port: portIds.get(each),
      children: children.filter((child) => numaNodes.has(child)).map(nodeOf),
    };
  };
  const simulated = chips.filter((chip) => chip.simulated).map((chip) => simulatedSwitch(chip, names));
  return {
    roots: [...shown.filter(({ parent }) => !parent).map(nodeOf), ...simulated],
    folded: fabric.functions.length - shown.length,
  };
}

function flatten(nodes: readonly TopologyNode[], depth: number): Machine['functions'] {
  return nodes.flatMap((node) => [
    {
      depth,
      address: node.address,
      kind: node.kind,
      name: node.name,
      kernel_names: node.kernelNames?.slice(),
      numa_node: node.numaNode,
      switch_index: node.switchIndex,
      port: node.port,
      link: node.link,
      max_link: node.maxLink,
      expected_link: node.expectedLink,
      simulated: node.simulated,
    },
    ...flatten(node.children, depth + 1),
  ]);
}

/** Never rejects: samples are worth recording without a topology too. */
export async function describeMachine(options: Options, log: (message: string) => void): Promise<Machine> {
  const host = hostname();
  try {
    return { host, functions: flatten((await readTopology(options)).roots, 0) };
  } catch (error) {
    log(`The recording will have no topology: ${messageOf(error)}`);
    return { host, functions: [] };
  }
}
