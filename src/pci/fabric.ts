import type { Options } from '../settings/options.js';
import { excludedAddresses } from './excluded.js';
import { endsOf, facesDown, findFunctions, listAddresses, pathOf, type PciFunction } from './functions.js';
import { LinkReader, type LinkState } from './link-reader.js';
import { capacityOf } from './link.js';
import { readEachUnlessHung } from './read-each.js';
import { checkSysfs } from './sysfs.js';

/** A machine's PCI functions and their links, at one moment. */
export interface Fabric {
  /** Each before its children. Those that are excluded are in the tree, but not in this list. */
  readonly functions: readonly PciFunction[];
  readonly roots: readonly PciFunction[];
  linkOf(each: PciFunction): LinkState;
}

/** Throws HungRead if a driver does not answer. */
export async function readFabric(options: Pick<Options, 'sysfs' | 'excluded'>): Promise<Fabric> {
  const { sysfs } = options;
  checkSysfs(sysfs);
  const all = await findFunctions(sysfs, listAddresses(sysfs), excludedAddresses(options), readEachUnlessHung);
  const functions = all.filter(({ excluded }) => !excluded);
  const links = await new LinkReader(readEachUnlessHung).read(functions);
  return {
    functions,
    roots: all.filter(({ parent }) => !parent),
    linkOf: (each) => links.get(each) ?? { status: 'excluded' },
  };
}

/** The lower end of each wire between a function and the processor whose capacity is known, nearest first. */
function hopsOf(fabric: Fabric, from: PciFunction): PciFunction[] {
  const lowerEnds = pathOf(from)
    .filter((each) => !facesDown(each))
    .map((each) => [endsOf(each).lower].find((lower) => !lower?.excluded) ?? each);
  return lowerEnds.filter((each) => {
    const { current, placeholder } = fabric.linkOf(each);
    return capacityOf(current) > 0 && !placeholder;
  });
}

/** The lower end of the wire that carries least; of equals, the nearest. */
export function narrowestHop(fabric: Fabric, from: PciFunction): PciFunction | undefined {
  const capacity = (each: PciFunction): number => capacityOf(fabric.linkOf(each).current);
  return hopsOf(fabric, from)
    .sort((a, b) => capacity(a) - capacity(b))
    .at(0);
}
