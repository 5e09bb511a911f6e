import { mkdirSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { writeTree } from './files.js';

export const AWKWARD_NAME = 'a"b\\c\nd é';

/** A made-up sysfs with a root port, a healthy disk controller below it, and a virtual interface with an awkward name. */
export function smallSysfs() {
  const root = 'devices/pci0000:00/0000:00:01.0';
  const functions = { [root]: '0x060400', [`${root}/0000:01:00.0`]: '0x010802' };
  const shared = {
    vendor: '0x8086',
    device: '0x0001',
    current_link_speed: '16.0 GT/s PCIe',
    max_link_speed: '16.0 GT/s PCIe',
    current_link_width: '4',
    max_link_width: '4',
    aer_dev_correctable: 'RxErr 3\nBadTLP 0\nBadDLLP 0\nTOTAL_ERR_COR 3',
    aer_dev_nonfatal: 'DLP 0\nTOTAL_ERR_NONFATAL 0',
    aer_dev_fatal: 'DLP 0\nTOTAL_ERR_FATAL 0',
  };
  const filesIn = (folder, files) => Object.entries(files).map(([name, text]) => [`${folder}/${name}`, `${text}\n`]);
  const statistics = ['rx', 'tx'].flatMap((side) =>
    Object.entries({ bytes: 1234, packets: 5, errors: 0, dropped: 0 }).map(([what, count]) => [
      `${side}_${what}`,
      count,
    ]),
  );
  const sysfs = writeTree(
    Object.fromEntries([
      ...Object.entries(functions).flatMap(([folder, code]) => filesIn(folder, { ...shared, class: code })),
      ...filesIn(`class/net/${AWKWARD_NAME}/statistics`, Object.fromEntries(statistics)),
    ]),
  );
  const list = join(sysfs, 'bus/pci/devices');
  mkdirSync(list, { recursive: true });
  for (const folder of Object.keys(functions)) symlinkSync(`../../../${folder}`, join(list, basename(folder)));
  return sysfs;
}
