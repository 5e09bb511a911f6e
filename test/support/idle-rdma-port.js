import { join } from 'node:path';
import { DRIVER_COUNTS, STANDARD_ERRORS } from '../../dist/src/sources/infiniband/counter-names.js';
import { writeTree } from './files.js';

/** Adds to a made-up sysfs an active 400 Gb/s port whose counters are at zero, and returns its folder. */
export function addRdmaPort(sysfs, adapter) {
  const standard = [...Object.keys(STANDARD_ERRORS), 'port_rcv_data', 'port_xmit_data'];
  const own = Object.values(DRIVER_COUNTS).flatMap((types) => Object.values(types).flatMap(([first]) => first));
  const files = {
    state: '4: ACTIVE\n',
    phys_state: '5: LinkUp\n',
    rate: '400 Gb/sec (4X NDR)\n',
    link_layer: 'InfiniBand\n',
    ...Object.fromEntries(standard.map((name) => [`counters/${name}`, '0\n'])),
    ...Object.fromEntries(own.map((name) => [`hw_counters/${name}`, '0\n'])),
  };
  return writeTree(files, join(sysfs, 'class/infiniband', adapter, 'ports/1'));
}
