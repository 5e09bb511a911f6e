import assert from 'node:assert/strict';
import { join } from 'node:path';
import { PciNames } from '../../dist/src/pci/pci-names.js';
import { writeTree } from '../support/files.js';

describe('the name of a device', () => {
  for (const [vendor, listed, expected] of [
    ['1000', 'MegaRAID SAS-3 3108 [Invader]', 'Broadcom MegaRAID SAS-3 3108'],
    ['14e4', 'BCM56990 Switch ASIC [Tomahawk4]', 'Broadcom BCM56990 Switch ASIC'],
    ['8086', 'NVMe DC SSD [3DNAND, Beta Rock Controller]', 'Intel NVMe DC SSD'],
    ['8086', 'DG2 [Arc A770]', 'Intel Arc A770'],
    ['10de', 'GH100 [H100 SXM5 80GB]', 'NVIDIA H100 SXM5 80GB'],
    ['15b3', 'MT2910 Family [ConnectX-7]', 'Mellanox ConnectX-7'],
    ['1002', 'SB7x0 SATA Controller [AHCI mode]', 'AMD SB7x0 SATA Controller [AHCI mode]'],
    ['1022', 'Stoney PCIe [GFX,GPP] Bridge [4:0]', 'AMD Stoney PCIe [GFX,GPP] Bridge [4:0]'],
  ]) {
    it(`is "${expected}" for "${listed}"`, () => {
      const folder = writeTree({ 'pci.ids': `#\n${vendor}  Maker\n\t0001  ${listed}\n` });
      assert.equal(new PciNames(join(folder, 'pci.ids')).of(parseInt(vendor, 16), 1), expected);
    });
  }
});
