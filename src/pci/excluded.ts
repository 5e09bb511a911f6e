import { join } from 'node:path';
import { isExcluded, type Options } from '../settings/options.js';
import { findDisks, namespaceOf } from './disks.js';
import { isPciAddress } from './pci-address.js';
import { entriesOf, functionOf } from './sysfs.js';

interface Named {
  readonly names: readonly string[];
  readonly address: string | undefined;
}

/** The classes whose entries name a function. The other entries of `drm` are connectors and render nodes. */
const CLASSES = { net: /./, infiniband: /./, nvme: /./, drm: /^card\d+$/ };

/**
 * The PCI functions that `--exclude` names: by address, or by all their interfaces, RDMA adapters, disks or cards.
 * So one disk of many does not take its controller along. It reads no file.
 */
export function excludedAddresses(options: Pick<Options, 'sysfs' | 'excluded'>): Set<string> {
  const { sysfs } = options;
  if (options.excluded.length === 0) return new Set();
  const kinds = Object.entries(CLASSES).map(([kind, pattern]): Named[] =>
    entriesOf(join(sysfs, 'class', kind))
      .filter((name) => pattern.test(name))
      .map((name) => ({ names: [name], address: functionOf(sysfs, join(sysfs, 'class', kind, name)) })),
  );
  kinds.push(findDisks(sysfs).map(({ name, address }) => ({ names: [name, namespaceOf(name)], address })));

  const addresses = [...entriesOf(join(sysfs, 'bus/pci/devices')), ...kinds.flat().map(({ address = '' }) => address)];
  const byName = kinds.flatMap((entries) => {
    const kept = new Set(entries.filter(({ names }) => !isExcluded(options, ...names)).map(({ address }) => address));
    return entries.flatMap(({ address }) => (address === undefined || kept.has(address) ? [] : address));
  });
  return new Set([...addresses.filter((address) => isPciAddress(address) && isExcluded(options, address)), ...byName]);
}

/** For a message that none of a source's devices was found. */
export const unlessExcluded = ({ excluded }: Options): string => (excluded.length > 0 ? ', but for --exclude' : '');
