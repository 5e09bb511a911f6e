import type { Options } from '../settings/options.js';
import { Failure } from '../support/errors.js';
import { SECOND, within } from '../support/time.js';
import { endsOf, findFunctions, pathOf, type PciFunction } from './functions.js';
import { LinkReader, type LinkState } from './link-reader.js';
import { capacityOf } from './link.js';
import { checkSysfs } from './sysfs.js';

/** A machine's PCI functions and their links, at one moment. */
export interface Fabric {
  /** Each before its children. */
  readonly functions: readonly PciFunction[];
  linkOf(each: PciFunction): LinkState;
}

/** Gives up on a driver that does not answer. */
export async function unlessHung<Result>(reading: Promise<Result>): Promise<Result> {
  const hung = new Failure('Reading the PCI devices has hung. Check the kernel log.');
  const result = await within(20 * SECOND, reading, hung);
  if (result instanceof Failure) throw result;
  return result;
}

export async function readFabric({ sysfs }: Pick<Options, 'sysfs'>): Promise<Fabric> {
  checkSysfs(sysfs);
  const functions = await unlessHung(findFunctions(sysfs));
  const links = await unlessHung(new LinkReader().read(functions));
  return { functions, linkOf: (each) => links.get(each) ?? { status: 'asleep' } };
}

/** The lower end of each link between a function and the processor whose capacity is known, nearest first. */
function hopsOf(fabric: Fabric, from: PciFunction): PciFunction[] {
  const lowerEnds = new Set(pathOf(from).flatMap((each) => endsOf(each).lower ?? []));
  return [...lowerEnds].filter((each) => capacityOf(fabric.linkOf(each).current) > 0);
}

/** The lower end of the link that carries least; of equals, the nearest. */
export function narrowestHop(fabric: Fabric, from: PciFunction): PciFunction | undefined {
  const capacity = (each: PciFunction): number => capacityOf(fabric.linkOf(each).current);
  return hopsOf(fabric, from)
    .sort((a, b) => capacity(a) - capacity(b))
    .at(0);
}
