// Stand-ins for interfaces, RDMA ports and disks, whose counters a test moves.

import { rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AT, smallServer } from './pci-tree.js';

/** In place and at one length, as the kernel's files seem to change: the sampler keeps them open. */
export const poke = (path, text) => writeFileSync(path, `${String(text).padEnd(60)}\n`, { flag: 'r+' });

/** Makes each read of a file fail with EINVAL, as the loopback interface does for its speed. */
export function refuse(path) {
  rmSync(path, { force: true });
  symlinkSync('/sys/class/net/lo/speed', path);
}

export const inFolder = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, value]) => [join(folder, name), `${value}\n`]));

export const ACTIVE = { state: '4: ACTIVE', phys_state: '5: LinkUp', rate: '400 Gb/sec (4X NDR)' };

/** Each returns the folder of what it adds. */
export function addInterface(tree, name, address, files = {}) {
  const zeros = ['rx', 'tx'].flatMap((side) => ['bytes', 'errors'].map((what) => [`statistics/${side}_${what}`, 0]));
  tree.attach(address, `net/${name}`, `class/net/${name}`, inFolder('', { ...Object.fromEntries(zeros), ...files }));
  return join(tree.sysfs, 'class/net', name);
}

export function addPort(tree, name, address, files = {}) {
  tree.attach(address, `infiniband/${name}`, `class/infiniband/${name}`, inFolder('ports/1', { ...ACTIVE, ...files }));
  return join(tree.sysfs, 'class/infiniband', name, 'ports/1');
}

export function addDisk(tree, name, address, sectors = 0) {
  tree.attach(address, `block/${name}`, `block/${name}`, { stat: `1 0 ${sectors} 0 1 0 0 0\n` });
  return join(tree.sysfs, 'block', name);
}

/** By source: a machine with one device, the file and field of the bytes that it takes in, and how to write them. */
export const RECEIVERS = {
  net(tree = smallServer()) {
    const path = join(addInterface(tree, 'eth0', AT.nic, { speed: 400_000 }), 'statistics/rx_bytes');
    return { tree, path, field: 'net_receive_bytes', unit: 1, write: (count) => poke(path, count) };
  },
  infiniband(tree = smallServer()) {
    const files = { 'counters/port_rcv_data': 0, 'counters/port_xmit_data': 0 };
    const path = join(addPort(tree, 'mlx5_0', AT.nic, files), 'counters/port_rcv_data');
    return { tree, path, field: 'infiniband_receive_bytes', unit: 4, write: (count) => poke(path, count) };
  },
  block(tree = smallServer()) {
    const path = join(addDisk(tree, 'nvme0n1', AT.disk), 'stat');
    return { tree, path, field: 'block_read_bytes', unit: 512, write: (count) => poke(path, `1 0 ${count} 0 1 0 0 0`) };
  },
};

export const tablesOf = (run, source) => run.batches.at(-1).tables.filter((table) => table.source === source);
export const capacityOf = (run, source) =>
  tablesOf(run, source).flatMap(({ series }) => series.filter(({ field }) => field.role === 'bytes'))[0]?.link.capacity;
