// Made-up amdgpu cards. Their tables are laid out from lists of members, as a compiler would, not from our offsets.

import { execFileSync } from 'node:child_process';
import { closeSync, constants, mkdirSync, openSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder, writeTree } from './files.js';

// Each member is NAME:BYTES or NAME:BYTESxCOUNT; those that Lanescope does not read are "_".
const HEAD = 'hotspot:2 mem:2 _:2 power:2 gfx:2 umc:2';
const PCIE = '_:2x4 _:4x2 _:8 bandwidth:8 recoveries:8 replays:8 rollovers:8';
const NAKS = 'naksSent:4 naksReceived:4';
const XGMI = 'read:8x8 write:8x8';
const CLOCKS = '_:8 gfxclk:2x8 _:2x12 uclk:2 _:2';
const DISCRETE =
  'edge:2 hotspot:2 mem:2 _:2x3 gfx:2 umc:2 _:2 power:2 energy:8 _:8 _:2x7 gfxclk:2 _:2 uclk:2 _:2x4 _:4 _:2x4 _:4x2 _:2x4';
const APU = 'edge:2 _:2x11 gfx:2 _:2 _:8 power:2 _:2x11 _:2x6 gfxclk:2 _:2 uclk:2 _:2x13 _:4 _:2x4';
const withPartitions = (words) =>
  `${HEAD} _:8 energy:8 _:8 _:4x7 ${PCIE} ${NAKS} ${XGMI} _:2x9 ${CLOCKS} _:8x${words * 8} _:4`;
const MEMBERS = {
  1.1: DISCRETE,
  1.2: `${DISCRETE} _:8`,
  1.3: `${DISCRETE} _:8 _:2x4 _:8`,
  1.4: `${HEAD} _:2x4 energy:8 _:8 _:4x2 ${PCIE} ${XGMI} ${CLOCKS}`,
  1.5: `${HEAD} _:2x36 energy:8 _:8 _:4x2 ${PCIE} ${NAKS} ${XGMI} ${CLOCKS}`,
  1.6: `${HEAD} energy:8 _:8 _:4x7 ${PCIE} ${NAKS} ${XGMI} ${CLOCKS} _:8x168 _:4`,
  1.7: withPartitions(29),
  1.8: withPartitions(55),
  2.1: APU,
  2.2: `${APU} _:8`,
  2.3: `${APU} _:8 _:2x12`,
  2.4: `${APU} _:8 _:2x18`,
  '3.0': '_:2x19 gfx:2 _:2x29 _:8 power:4 _:2 _:4x4 _:2x19 gfxclk:2 _:2x5 uclk:2 _:2x19 _:4x8',
};

function writeValues(table, at, bytes, values) {
  [values ?? []].flat().forEach((value, index) => {
    if (bytes === 8) table.writeBigUInt64LE(BigInt(value), at + index * 8);
    else table.writeUIntLE(value, at + index * bytes, bytes);
  });
}

function withHeader(table, size, version) {
  table.writeUInt16LE(size);
  table.set(version.split('.').map(Number), 2);
  return table.subarray(0, size);
}

/** Members without a value are all ones, as the kernel leaves them. */
export function metricsTable(version, values = {}) {
  const table = Buffer.alloc(4096, 0xff);
  let at = 4;
  for (const member of MEMBERS[version].split(' ')) {
    const [name, shape] = member.split(':');
    const [bytes, count = 1] = shape.split('x').map(Number);
    at = Math.ceil(at / bytes) * bytes;
    writeValues(table, at, bytes, values[name]);
    at += bytes * count;
  }
  return withHeader(table, Math.ceil(at / 8) * 8, version);
}

/** Version 1.9, from rows of `[id, unit, bytes, ...values]`. */
export function taggedTable(rows) {
  const table = Buffer.alloc(4096);
  let at = table.writeInt32LE(rows.length, 4);
  for (const [id, unit, bytes, ...values] of rows) {
    table.writeUInt32LE((unit << 24) | ((Math.log2(bytes) * 2) << 20) | (id << 10) | values.length, at);
    writeValues(table, at + 8, bytes, values);
    at += 8 + bytes * values.length;
  }
  return withHeader(table, at, '1.9');
}

/** Adds a card behind two bridges to a sysfs tree. Returns the tree, and the card's folder. */
export function amdCard(files, { address = '0000:03:00.0', sysfs = tempFolder() } = {}) {
  const folder = join(sysfs, 'devices/pci0000:00/0000:00:01.1/0000:02:00.0', address);
  const card = `card${parseInt(address.split(':')[1], 16)}`;
  writeTree({ vendor: '0x1002\n', device: '0x74a1\n', product_name: 'Made-up Instinct\n', ...files }, folder);
  for (const path of ['bus/pci/drivers/amdgpu', 'bus/pci/devices', 'class/drm'])
    mkdirSync(join(sysfs, path), { recursive: true });
  mkdirSync(join(folder, 'drm', card), { recursive: true });
  symlinkSync(join(sysfs, 'bus/pci/drivers/amdgpu'), join(folder, 'driver'));
  symlinkSync(folder, join(folder, 'drm', card, 'device'));
  symlinkSync(folder, join(sysfs, 'bus/pci/devices', address));
  symlinkSync(join(folder, 'drm', card), join(sysfs, 'class/drm', card));
  return { sysfs, folder };
}

export function replace(folder, file, content) {
  writeFileSync(join(folder, 'new'), content);
  renameSync(join(folder, 'new'), join(folder, file));
}

/** Puts a pipe in place of a file, so that a read of it hangs. The function returned ends that, and says whether one did. */
export function trap(folder, file) {
  execFileSync('mkfifo', [join(folder, 'pipe')]);
  renameSync(join(folder, 'pipe'), join(folder, file));
  return () => {
    try {
      const pipe = openSync(join(folder, file), constants.O_WRONLY | constants.O_NONBLOCK);
      replace(folder, file, '12\n');
      closeSync(pipe);
      return true;
    } catch {
      replace(folder, file, '12\n');
      return false;
    }
  };
}
