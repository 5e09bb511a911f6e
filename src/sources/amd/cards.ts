import { realpathSync } from 'node:fs';
import { basename, join } from 'node:path';
import { entriesOf, pciAddressOf } from '../../pci/sysfs.js';

function isAmdgpu(folder: string): boolean {
  try {
    return basename(realpathSync.native(join(folder, 'device/driver'))) === 'amdgpu';
  } catch {
    return false;
  }
}

/** The GPUs that are bound to amdgpu, in order. The partitions of an MI300 are cards too, but have no PCI address. */
export function findAddresses(sysfs: string): string[] {
  const cards = entriesOf(join(sysfs, 'class/drm')).filter((name) => /^card\d+$/.test(name));
  const folders = cards.map((name) => join(sysfs, 'class/drm', name)).filter(isAmdgpu);
  return [...new Set(folders.flatMap((folder) => pciAddressOf(sysfs, folder) ?? []))].sort();
}
