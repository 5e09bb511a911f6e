import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { FileResult } from '../../native/read-files.js';
import { AER_FILES } from '../../pci/aer.js';
import { type ConfigSpace, readConfigSpaces } from '../../pci/config-space.js';
import { type Fabric, readFabric } from '../../pci/fabric.js';
import { nameOf, type PciFunction, subtreeOf } from '../../pci/functions.js';
import { PciNames } from '../../pci/pci-names.js';
import { HungRead, readEachUnlessHung } from '../../pci/read-each.js';
import { driverOf } from '../../pci/sysfs.js';
import type { Options } from '../../settings/options.js';
import { type Finding, findingOn } from './finding.js';

/** By address. Undefined where it was asked for and is closed. */
export type Configs = ReadonlyMap<string, ConfigSpace | undefined>;

/** All that sysfs tells the checks, at one moment. */
export interface Inventory extends Fabric {
  /** With the functions that are excluded. */
  readonly byAddress: ReadonlyMap<string, PciFunction>;
  readonly configs: Configs;
  /** For each function, its `AER_FILES`. */
  readonly aerFiles: readonly (readonly FileResult[])[];
  /** The driver of each GPU, or '' for none. Empty if this sysfs tells of no drivers, as a capture may not. */
  readonly gpuDrivers: ReadonlyMap<PciFunction, string>;
  readonly names: PciNames;
  /** A finding whose fact begins with the function's name. */
  about(each: PciFunction, finding: Omit<Finding, 'device'>): Finding;
}

function findGpuDrivers(sysfs: string, { functions }: Fabric): Map<PciFunction, string> {
  const gpus = functions.filter(({ kind }) => kind === 'gpu');
  const isTold = existsSync(join(sysfs, 'bus/pci/drivers')) || gpus.some(({ folder }) => driverOf(folder));
  return new Map(isTold ? gpus.map((gpu) => [gpu, driverOf(gpu.folder) ?? '']) : []);
}

async function readConfigs(fabric: Fabric): Promise<Configs> {
  // Config space takes a thousand bus reads a function, so the hundreds inside the processor, with no link, are spared.
  const tried = fabric.functions.filter((each) => {
    const { status, max, current } = fabric.linkOf(each);
    const isOnLink = (each.parent ?? max ?? current) !== undefined || each.children.length > 0;
    return isOnLink && !each.virtual && status !== 'asleep' && status !== 'silent';
  });
  const configs = await readConfigSpaces(tried);
  return new Map(tried.map((each) => [each.address, configs.get(each)]));
}

/** Config space is costly to read, so a caller that repeats this may pass what it got before. */
export async function readInventory(options: Options, knownConfigs?: Configs): Promise<Inventory | HungRead> {
  try {
    const fabric = await readFabric(options);
    const names = new PciNames();
    return {
      ...fabric,
      byAddress: new Map(fabric.roots.flatMap(subtreeOf).map((each) => [each.address, each])),
      configs: knownConfigs ?? (await readConfigs(fabric)),
      aerFiles: await readEachUnlessHung(fabric.functions, AER_FILES),
      gpuDrivers: findGpuDrivers(options.sysfs, fabric),
      names,
      about: (each, finding) => findingOn(each.address, nameOf(each, names), finding),
    };
  } catch (error) {
    if (error instanceof HungRead) return error;
    throw error;
  }
}
