// Stand-ins for PCI hardware: small sysfs trees in the kernel's layout and spelling.

import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, realpathSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { tempFolder, writeTree } from './files.js';

const SPEEDS = ['Unknown', ...['2.5', '5.0', '8.0', '16.0', '32.0', '64.0'].map((speed) => `${speed} GT/s PCIe`)];

export const BRIDGE = { vendor: 0x1000, device: 0xc0de, classCode: 0x060400 };
export const GPU = { vendor: 0x10de, device: 0x2330, classCode: 0x030200 };
export const NIC = { vendor: 0x15b3, device: 0x1021, classCode: 0x020000 };
export const DISK = { vendor: 0x144d, device: 0xa80a, classCode: 0x010802 };
export const CHIPSET = { vendor: 0x8086, device: 0x09a2, classCode: 0x088000 };

export const AER_AT_ZERO = {
  aer_dev_correctable: 'RxErr 0\nBadTLP 0\nBadDLLP 0\nRollover 0\nTimeout 0\nTOTAL_ERR_COR 0\n',
  aer_dev_nonfatal: 'DLP 0\nCmpltTO 0\nTOTAL_ERR_NONFATAL 0\n',
  aer_dev_fatal: 'DLP 0\nCmpltTO 0\nTOTAL_ERR_FATAL 0\n',
};

/** Config space with the PCI Express, AER and ACS capabilities. */
export function configSpace({ port = 0, payload = 256, correctable = 0, uncorrectable = 0, fatal = 0, acs = 0 } = {}) {
  const bytes = Buffer.alloc(4096);
  const dwords = {
    0x04: 0x0010_0000,
    0x34: 0x40,
    0x40: 0x6001,
    0x60: 0x0010,
    0x68: Math.log2(payload / 128) << 5,
    0x6c: port * 2 ** 24,
    0x100: 0x1481_0001,
    0x104: uncorrectable,
    0x10c: fatal,
    0x110: correctable,
    0x148: 0x0001_000d,
    0x14c: acs << 16,
  };
  for (const [at, value] of Object.entries(dwords)) bytes.writeUInt32LE(value, Number(at));
  return bytes;
}

export class PciTree {
  sysfs = writeTree({ 'bus/pci/devices/.keep': '' }, tempFolder());

  folder(address) {
    return realpathSync(join(this.sysfs, 'bus/pci/devices', address));
  }

  /** `link` and `max` are [generation, width]. Any other key is a file. */
  add(address, parent, { vendor, device, classCode, link, max = link, ...files }) {
    const folder = join(parent ? this.folder(parent) : join(this.sysfs, 'devices/pci0000:00'), address);
    const hex = (value) => `0x${value.toString(16).padStart(4, '0')}\n`;
    const linkFiles = (which, [generation, width]) => ({
      [`${which}_link_speed`]: `${SPEEDS[generation]}\n`,
      [`${which}_link_width`]: `${width}\n`,
    });
    const ids = { vendor: hex(vendor), device: hex(device), class: hex(classCode), 'power/runtime_status': 'active\n' };
    writeTree({ ...ids, ...(link && { ...linkFiles('current', link), ...linkFiles('max', max) }), ...files }, folder);
    return this.link(join('bus/pci/devices', address), folder);
  }

  /** A folder such as net/eth0 under a function, with its link such as class/net/eth0. */
  attach(address, path, listing, files) {
    const folder = writeTree(files, join(this.folder(address), path));
    symlinkSync(this.folder(address), join(folder, 'device'));
    return this.link(listing, folder);
  }

  link(path, target) {
    const at = join(this.sysfs, path);
    mkdirSync(dirname(at), { recursive: true });
    symlinkSync(relative(dirname(at), target), at);
    return this;
  }

  /** Replaces each file in one step, as the kernel's seem to be. */
  set(address, files) {
    for (const [name, content] of Object.entries(files)) {
      const path = join(this.folder(address), name);
      writeFileSync(`${path}.new`, content);
      renameSync(`${path}.new`, path);
    }
    return this;
  }

  /** Makes these files, or all of the function's own, such that opening them never returns. */
  hang(address, names) {
    const cwd = this.folder(address);
    names ??= readdirSync(cwd, { withFileTypes: true }).flatMap((entry) => (entry.isFile() ? entry.name : []));
    for (const name of names) rmSync(join(cwd, name));
    execFileSync('mkfifo', names, { cwd });
    return this;
  }

  /** Binds a function to a driver. */
  bind(address, driver) {
    const folder = writeTree({ bind: '' }, join(this.sysfs, 'bus/pci/drivers', driver));
    return this.link(join(relative(this.sysfs, this.folder(address)), 'driver'), folder);
  }

  remove(address) {
    const folder = this.folder(address);
    rmSync(join(this.sysfs, 'bus/pci/devices', address));
    rmSync(folder, { recursive: true });
    return this;
  }
}

export const AT = {
  root: '0000:00:01.0',
  upstream: '0000:01:00.0',
  gpuPort: '0000:02:00.0',
  nicPort: '0000:02:01.0',
  diskPort: '0000:02:02.0',
  gpu: '0000:03:00.0',
  nic: '0000:04:00.0',
  disk: '0000:05:00.0',
};

/** A healthy switch with a GPU, a NIC and a disk. `changes` overrides what is said of each, by its key in `AT`. */
export function smallServer(changes = {}) {
  const tree = new PciTree();
  const add = (name, parent, what, port) =>
    tree.add(AT[name], AT[parent], {
      link: [5, 16],
      max: what.link ?? [5, 16],
      numa_node: '1\n',
      config: configSpace({ port }),
      ...AER_AT_ZERO,
      ...what,
      ...changes[name],
    });
  add('root', undefined, BRIDGE);
  add('upstream', 'root', BRIDGE, 0);
  add('gpuPort', 'upstream', BRIDGE, 16);
  add('nicPort', 'upstream', BRIDGE, 32);
  add('diskPort', 'upstream', { ...BRIDGE, link: [4, 4], max: [5, 8] }, 48);
  add('gpu', 'gpuPort', GPU);
  add('nic', 'nicPort', NIC);
  return add('disk', 'diskPort', { ...DISK, link: [4, 4] });
}
