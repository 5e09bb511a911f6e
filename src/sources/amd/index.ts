import { realpathSync } from 'node:fs';
import { basename, join } from 'node:path';
import { entriesOf, pciAddressOf } from '../../pci/sysfs.js';
import type { Source } from '../../sampling/source.js';
import { Absent } from '../../support/errors.js';
import { GPU_FIELDS, INTERCONNECT_TRAFFIC } from '../common/gpu/fields.js';
import { listTrafficFields } from '../common/traffic.js';

// prettier-ignore
const OFFERED = [
  'info', 'utilization', 'memoryActivity', 'memoryUsed', 'memoryFree', 'memoryCapacity', 'temperature', 'fan', 'power',
  'powerLimit', 'energy', 'clock', 'pcieEstimate', 'pcieErrors', 'pcieRecoveries', 'ecc', 'blockEcc',
] as const;

function isAmdgpu(folder: string): boolean {
  try {
    return basename(realpathSync.native(join(folder, 'device/driver'))) === 'amdgpu';
  } catch {
    return false;
  }
}

/** The partitions of an MI300 are cards too, but have no PCI address. */
function findAddresses(sysfs: string): string[] {
  const cards = entriesOf(join(sysfs, 'class/drm')).filter((name) => /^card\d+$/.test(name));
  const folders = cards.map((name) => join(sysfs, 'class/drm', name)).filter(isAmdgpu);
  return [...new Set(folders.flatMap((folder) => pciAddressOf(sysfs, folder) ?? []))].sort();
}

const amd: Source = {
  fields: [...OFFERED.map((name) => GPU_FIELDS[name]), ...listTrafficFields(INTERCONNECT_TRAFFIC)],
  async discover(options) {
    const addresses = findAddresses(options.sysfs);
    if (addresses.length === 0) throw new Absent('No GPU is bound to the amdgpu driver.');
    return (await import('./discover.js')).discover(addresses, options);
  },
};
export default amd;
