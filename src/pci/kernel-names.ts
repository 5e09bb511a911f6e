import { join } from 'node:path';
import { entryOf } from '../support/collections.js';
import { findDisks, namespaceOf } from './disks.js';
import { entriesOf, pciAddressOf } from './sysfs.js';

/** The interfaces, RDMA adapters and disks of each function, by its address. It opens no file. */
export function findKernelNames(sysfs: string): Map<string, string[]> {
  const inClass = (folder: string): { name: string; address?: string }[] =>
    entriesOf(folder).map((name) => ({ name, address: pciAddressOf(sysfs, join(folder, name)) }));
  const all = [...inClass(join(sysfs, 'class/net')), ...inClass(join(sysfs, 'class/infiniband')), ...findDisks(sysfs)];
  const names = new Map<string, string[]>();
  for (const { name, address } of all) {
    if (address !== undefined) entryOf(names, address, () => []).push(namespaceOf(name));
  }
  return names;
}
