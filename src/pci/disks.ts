import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { entriesOf, pciAddressOf } from './sysfs.js';

export interface Disk {
  /** The kernel's name, such as nvme0n1. */
  readonly name: string;
  readonly folder: string;
  /** Of its controller. */
  readonly address: string | undefined;
}

/** With native multipath, NVMe namespace nvme0n1 lies under no controller, and nvme0c2n1 is its path through nvme2. */
export const namespaceOf = (name: string): string => name.replace(/^(nvme\d+)c\d+(n\d+)$/, '$1$2');

/** The device of a multipath namespace is its subsystem, which lists the controllers. */
function controllerOf(device: string): string {
  const controllers = entriesOf(device).filter((entry) => /^nvme\d+$/.test(entry));
  return controllers.length === 1 ? join(device, controllers[0]) : device;
}

/** The disks that are hardware, each once: no partitions, loop devices or volumes, whose traffic is a disk's too. */
export function findDisks(sysfs: string): Disk[] {
  const list = join(sysfs, existsSync(join(sysfs, 'block')) ? 'block' : 'class/block');
  const names = entriesOf(list);
  const withPaths = new Set(names.filter((name) => namespaceOf(name) !== name).map(namespaceOf));
  return names.flatMap((name) => {
    const folder = join(list, name);
    if (withPaths.has(name) || existsSync(join(folder, 'partition'))) return [];
    const device = join(folder, 'device');
    const address = pciAddressOf(sysfs, folder) ?? pciAddressOf(sysfs, controllerOf(device));
    return address !== undefined || existsSync(device) ? { name, folder, address } : [];
  });
}
