import { existsSync, readFileSync } from 'node:fs';
import { hex } from './pci-address.js';

const DATABASES = ['/usr/share/misc/pci.ids', '/usr/share/hwdata/pci.ids'];

/** The database has legal names, such as "Advanced Micro Devices, Inc. [AMD/ATI]". */
const SHORT_VENDOR_NAMES = new Map([
  [0x1000, 'Broadcom'],
  [0x1002, 'AMD'],
  [0x1022, 'AMD'],
  [0x10de, 'NVIDIA'],
  [0x144d, 'Samsung'],
  [0x14e4, 'Broadcom'],
  [0x15b3, 'Mellanox'],
  [0x8086, 'Intel'],
]);

/** What these vendors' devices are, when they sit behind a switch of a GPU server. */
export const KINDS_BY_VENDOR = new Map<number, 'gpu' | 'nic' | 'disk'>([
  [0x10de, 'gpu'],
  [0x1002, 'gpu'],
  [0x15b3, 'nic'],
  [0x14e4, 'nic'],
  [0x144d, 'disk'],
]);

/** NVIDIA, AMD's graphics, Mellanox and Habana name a chip, and then its product in brackets. */
const PRODUCT_IN_BRACKETS = [0x10de, 0x1002, 0x15b3, 0x1da3];
/** So does Intel, but only for its GPUs. */
const INTEL_GPU = /\b(Graphics|Arc|Iris|GPU)\b/;
/** Brackets that tell one function of a product from another. */
const QUALIFIER = /^(VF|PF|\w+ mode|[\d:]+)$/i;

/** Elsewhere the product comes first, and its code name in brackets, as in "MegaRAID SAS-3 3108 [Invader]". */
function productOf(vendorId: number, name: string): string {
  const [, head, bracketed] = /^(.+?) ?\[([^[\]]+)]$/.exec(name) ?? [];
  if (!head || QUALIFIER.test(bracketed)) return name;
  return PRODUCT_IN_BRACKETS.includes(vendorId) || (vendorId === 0x8086 && INTEL_GPU.test(bracketed))
    ? bracketed
    : head;
}

/** Names from the system's pci.ids. It holds the whole file, so keep it only while naming. */
export class PciNames {
  private readonly database: Buffer;
  private readonly sections = new Map<number, string>();

  constructor(path = DATABASES.find(existsSync)) {
    this.database = path === undefined ? Buffer.alloc(0) : readFileSync(path);
  }

  /** A short name, such as "NVIDIA H100 SXM5 80GB"; ids in hex where no name is known. */
  of(vendorId: number, deviceId: number): string {
    const section = this.sectionOf(vendorId);
    const vendor = SHORT_VENDOR_NAMES.get(vendorId) ?? /^\w{4} {2}([^,\r\n]+)/.exec(section)?.[1];
    const device = new RegExp(`^\\t${hex(deviceId, 4)} {2}(.+)$`, 'm').exec(section)?.[1];
    const name = device === undefined ? `${hex(vendorId, 4)}:${hex(deviceId, 4)}` : productOf(vendorId, device);
    return vendor === undefined ? name : `${vendor} ${name}`;
  }

  private sectionOf(vendorId: number): string {
    let section = this.sections.get(vendorId);
    if (section === undefined) {
      const start = this.database.indexOf(`\n${hex(vendorId, 4)}  `) + 1;
      let end = start;
      do end = this.database.indexOf('\n', end) + 1;
      while (end > 0 && '\t#'.includes(String.fromCharCode(this.database[end])));
      section = start === 0 ? '' : this.database.toString('utf8', start, end || undefined);
      this.sections.set(vendorId, section);
    }
    return section;
  }
}
