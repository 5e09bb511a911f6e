import fc from 'fast-check';
import assert from 'node:assert/strict';
import { describeType, parseAerCounts, typesIn } from '../../dist/src/pci/aer.js';
import { parseConfigSpace } from '../../dist/src/pci/config-space.js';
import { parseLink } from '../../dist/src/pci/link.js';
import { configSpace } from '../support/pci-tree.js';

const aer = (text) => {
  const { messages, byType } = parseAerCounts(Buffer.from(text));
  return { messages, ...Object.fromEntries(byType) };
};

describe('link files', () => {
  it('take the spellings of new and old kernels', () => {
    const speeds = { '2.5 GT/s PCIe': 2.5e9, '2.5 GT/s': 2.5e9, '5 GT/s': 5e9, '8 GT/s': 8e9, '64.0 GT/s PCIe': 64e9 };
    for (const [text, speed] of Object.entries(speeds)) assert.deepEqual(parseLink(text, '8'), { speed, width: 8 });
  });

  it('lose only the value that is odd', () => {
    for (const odd of ['Unknown', 'Unknown speed', '', '7 GT/s', undefined]) {
      assert.deepEqual(parseLink(odd, '16'), { width: 16 });
    }
    for (const odd of ['0', '63', '255', '', 'x', undefined])
      assert.deepEqual(parseLink('8 GT/s', odd), { speed: 8e9 });
    assert.equal(parseLink('Unknown', '0'), undefined);
  });
});

describe('AER files', () => {
  it("give one name to the kernel's short and long spellings", () => {
    const expected = { messages: 9n, receiver: 1n, bad_tlp: 2n, replay_rollover: 3n, advisory_nonfatal: 4n };
    assert.deepEqual(aer('RxErr 1\nBadTLP 2\nRollover 3\nNonFatalErr 4\nTOTAL_ERR_COR 9\n'), expected);
    const long = 'Receiver Error 1\r\nBad TLP  2\n\nRELAY_NUM Rollover 3\nAdvisory Non-Fatal 4\nTOTAL_ERR_COR 9\n\0\0';
    assert.deepEqual(aer(long), expected);
  });

  it('keep 64 bits and unnamed bits, and skip odd lines', () => {
    const text = 'RxErr 18446744073709551615\nBadTLP x\nBadDLLP -1\n7\ndev_cor_errs_bit[3] 1\nNew\x1b[2J"One 5\n';
    assert.deepEqual(aer(text), { messages: undefined, receiver: 2n ** 64n - 1n, bit_3: 1n, new_2j_one: 5n });
  });

  it('name the bits of a status register', () => {
    assert.deepEqual(typesIn('correctable', 0x10c9), ['receiver', 'bit_3', 'bad_tlp', 'bad_dllp', 'replay_timeout']);
    assert.deepEqual(typesIn('fatal', 0x8000_4020), ['surprise_down', 'completion_timeout', 'tlp_translation_blocked']);
    assert.deepEqual(['receiver', 'bad_tlp', 'bit_3'].map(describeType), ['receiver (RxErr)', 'bad_tlp', 'bit_3']);
  });
});

describe('config space', () => {
  it('gives the port number, payload size, AER status and redirection', () => {
    assert.deepEqual(parseConfigSpace(configSpace({ port: 200, payload: 512, correctable: 0x41, acs: 0x1d })), {
      portNumber: 200,
      payloadSize: 512,
      aer: { uncorrectable: 0, fatal: 0, correctable: 0x41, correctableMask: 0 },
      redirects: true,
    });
    assert.equal(parseConfigSpace(configSpace({ acs: 0x13 })).redirects, false);
  });

  it('is unreadable when cut short or all ones', () => {
    assert.equal(parseConfigSpace(configSpace().subarray(0, 64)), undefined);
    assert.equal(parseConfigSpace(Buffer.alloc(4096, 0xff)), undefined);
  });

  it('survives chains that loop or point anywhere', () => {
    const pointers = fc.constantFrom(0x34, 0x40, 0x41, 0x61, 0x102, 0x103, 0x14a, 0x14b);
    const damage = fc.array(fc.tuple(pointers, fc.oneof(fc.nat(255), fc.constantFrom(0x40, 0x60, 0x10, 0x01))));
    fc.assert(
      fc.property(damage, fc.integer({ min: 256, max: 4096 }), (changes, length) => {
        const bytes = configSpace();
        for (const [at, value] of changes) bytes[at] = value;
        assert.equal(typeof parseConfigSpace(bytes.subarray(0, length)), 'object');
      }),
      { seed: 5, numRuns: 500 },
    );
  });
});
