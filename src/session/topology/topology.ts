import { hostname } from 'node:os';
import { textOf } from '../../native/read-files.js';
import { type Fabric, narrowestHop, readFabric } from '../../pci/fabric.js';
import {
  CHIPSET_STORAGE,
  type FunctionKind,
  isEndDevice,
  nameOf,
  type PciFunction,
  subtreeOf,
} from '../../pci/functions.js';
import { findKernelNames } from '../../pci/kernel-names.js';
import type { LinkState } from '../../pci/link-reader.js';
import type { LinkMode } from '../../pci/link.js';
import { PciNames } from '../../pci/pci-names.js';
import { isEmulated, type Placeholder } from '../../pci/placeholders.js';
import { readEachUnlessHung } from '../../pci/read-each.js';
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
  /** What its link really is, where that is not a wire. It then has no `link`, unless it reads the host's real one. */
  readonly placeholder?: Placeholder;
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

/** The trees that hold a GPU, NIC, disk or switch, less their virtual functions. */
function unfolded({ roots }: Fabric, kernelNames: ReadonlyMap<string, unknown>): PciFunction[] {
  const matters = (each: PciFunction): boolean =>
    each.kind === 'upstream-port' ||
    (isEndDevice(each) && (!CHIPSET_STORAGE.includes(each.classCode) || kernelNames.has(each.address)));
  return roots.map(subtreeOf).flatMap((tree) => (tree.some(matters) ? tree.filter(({ virtual }) => !virtual) : []));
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
  // An excluded bridge stays, unread, for the sake of what is below it.
  const shown = new Set(
    (all ? fabric.roots.flatMap(subtreeOf) : unfolded(fabric, kernelNames)).filter(
      (each) => !subtreeOf(each).every(({ excluded }) => excluded),
    ),
  );
  const readable = fabric.functions.filter((each) => shown.has(each));
  const numaFiles = await readEachUnlessHung(readable, ['numa_node']);
  const numaNodes = new Map(readable.map((each, index) => [each, textOf(numaFiles[index][0]) ?? '']));
  const names = new PciNames();

  const nodeOf = (each: PciFunction): TopologyNode => {
    const { address, kind, children } = each;
    const { status, current, max, expected, placeholder } = fabric.linkOf(each);
    const isReal = !placeholder || (placeholder === 'emulated' && !isEmulated(each));
    const hop = isEndDevice(each) ? narrowestHop(fabric, each) : undefined;
    return {
      address,
      kind,
      name: nameOf(each, names),
      kernelNames: kernelNames.get(address),
      numaNode: /^\d+$/.test(numaNodes.get(each) ?? '') ? Number(numaNodes.get(each)) : undefined,
      status: status === 'awake' ? undefined : status,
      link: isReal ? current : undefined,
      maxLink: isReal ? max : undefined,
      expectedLink: expected,
      placeholder,
      narrowestHop: hop && { address: hop.address, link: fabric.linkOf(hop).current },
      switchIndex: chips.find((chip) => chip.address === address)?.index,
      port: portIds.get(each),
      children: children.filter((child) => shown.has(child)).map(nodeOf),
    };
  };
  const simulated = chips.filter((chip) => chip.simulated).map((chip) => simulatedSwitch(chip, names));
  return {
    roots: [...fabric.roots.filter((root) => shown.has(root)).map(nodeOf), ...simulated],
    folded: fabric.functions.length - readable.length,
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
