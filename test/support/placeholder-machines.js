// Made-up machines with links that are not wires. Each has the functions on such links, and a device's narrowest hop.

import { AT, BRIDGE, GPU, NIC, PciTree } from './pci-tree.js';

const port = (vendor, device, link, max, files) => ({ ...BRIDGE, vendor, device, link, max, ...files });
const all = (kind, ...addresses) => Object.fromEntries(addresses.map((address) => [address, kind]));
const hopAt = (address, speed, width) => ({ address, link: { speed, width } });
const BELOW_ROOT = AT.upstream;
const REMOVABLE = { removable: 'removable\n' };

const card =
  (vendor, [up, down, gpu], inner, slot) =>
  () =>
    new PciTree()
      .add(AT.root, undefined, port(0x1022, 0x1483, slot))
      .add(AT.upstream, AT.root, port(vendor, up, slot, [4, 16]))
      .add(AT.gpuPort, AT.upstream, port(vendor, down, inner))
      .add(AT.gpu, AT.gpuPort, { vendor, device: gpu, classCode: 0x030000, link: inner });

const direct = (root, gpu) => () =>
  new PciTree().add(AT.root, undefined, root).add(BELOW_ROOT, AT.root, { ...GPU, ...gpu });

const enclosure =
  (root, [vendor, device], files) =>
  () =>
    new PciTree()
      .add(AT.root, undefined, root)
      .add(AT.upstream, AT.root, port(vendor, device, [1, 1], [1, 4], files))
      .add(AT.gpuPort, AT.upstream, port(vendor, device, [3, 4], [3, 4], files))
      .add(AT.gpu, AT.gpuPort, { ...GPU, link: [3, 4], max: [4, 16], ...files });

const onCard = { placeholders: all('internal', AT.gpuPort, AT.gpu), device: AT.gpu };
const coherent = { placeholders: all('coherent', AT.root, BELOW_ROOT), device: BELOW_ROOT };
const tunnelled = { placeholders: all('tunnel', AT.root, AT.upstream), device: AT.gpu, hop: hopAt(AT.gpu, 8e9, 4) };

export const PLACEHOLDER_MACHINES = {
  'an Arc card': {
    ...onCard,
    make: card(0x8086, [0x4fa0, 0x4fa4, 0x56a0], [1, 1], [4, 16]),
    hop: hopAt(AT.upstream, 16e9, 16),
  },
  'an Intel card with unknown ids': {
    ...onCard,
    make: card(0x8086, [0xfff0, 0xfff1, 0xfff2], [1, 1], [4, 8]),
    hop: hopAt(AT.upstream, 16e9, 8),
  },
  'a Radeon that claims more inside than its slot has': {
    ...onCard,
    make: card(0x1002, [0x1478, 0x1479, 0x743f], [4, 16], [4, 4]),
    hop: hopAt(AT.upstream, 16e9, 4),
  },
  "an APU's graphics": {
    make: direct(port(0x1022, 0x1635, [3, 16], [4, 16]), { vendor: 0x1002, link: [3, 16], max: [4, 16] }),
    placeholders: all('internal', AT.root, BELOW_ROOT),
    device: BELOW_ROOT,
  },
  GH200: {
    ...coherent,
    make: direct(port(0x10de, 0x22b1, [4, 1], [5, 16]), { device: 0x2342, link: [4, 1], max: [5, 16] }),
  },
  'a later Grace GPU': {
    ...coherent,
    make: direct(port(0x10de, 0x22b1, [4, 1], [5, 1]), { device: 0xfff0, link: [4, 1], max: [6, 16] }),
  },
  MI300A: {
    ...coherent,
    make: direct(port(0x1022, 0xfff0, [1, 1], [5, 16]), { vendor: 0x1002, device: 0x74a0, link: [1, 1], max: [5, 16] }),
  },
  'a USB4 root port': { ...tunnelled, make: enclosure(port(0x8086, 0x9a23, [1, 1], [1, 4]), [0x8086, 0x15ef]) },
  'a tunnel that only the kernel knows of': {
    ...tunnelled,
    make: enclosure(port(0x1022, 0xfff0, [1, 1], [4, 4]), [0x1b21, 0xfff0], REMOVABLE),
  },
  QEMU: {
    make: () =>
      new PciTree()
        .add(AT.root, undefined, port(0x1b36, 0x000c, [4, 8], [4, 32]))
        .add(BELOW_ROOT, AT.root, { ...GPU, link: [4, 8], max: [4, 16] })
        .add('0000:00:01.1', undefined, port(0x1b36, 0x000c, [1, 1], [4, 32]))
        .add('0000:02:00.0', '0000:00:01.1', { ...NIC, vendor: 0x1af4, device: 0x1041, link: [1, 1] }),
    placeholders: all('emulated', AT.root, BELOW_ROOT, '0000:00:01.1', '0000:02:00.0'),
    device: BELOW_ROOT,
  },
  "QEMU's switch": {
    make: () =>
      new PciTree()
        .add(AT.root, undefined, port(0x8086, 0x3420, [1, 1]))
        .add(AT.upstream, AT.root, port(0x104c, 0x8232, [1, 1]))
        .add(AT.gpuPort, AT.upstream, port(0x104c, 0x8233, [1, 1]))
        .add(AT.gpu, AT.gpuPort, { ...GPU, link: [5, 16] }),
    placeholders: all('emulated', AT.root, AT.upstream, AT.gpuPort, AT.gpu),
    device: AT.gpu,
  },
};
