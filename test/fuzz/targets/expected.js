// An expected file is refused, or else holds only possible values, and can be held against a machine quickly.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { capacityOf, formatLink } from '../../../dist/src/pci/link.js';
import { isPciAddress } from '../../../dist/src/pci/pci-address.js';
import { compareExpected } from '../../../dist/src/session/checks/expected/compare.js';
import { parseExpected, readExpected } from '../../../dist/src/session/checks/expected/format.js';
import { readInventory } from '../../../dist/src/session/checks/inventory.js';
import { resolveOptions } from '../../../dist/src/settings/options.js';
import { ROOT, tempFolder } from '../../support/files.js';
import { smallServer } from '../../support/pci-tree.js';
import { editText, place, textEdit, unlessRefused } from '../edits.js';

const TEXT = readFileSync(join(ROOT, 'test/fixtures/node-v1.expected'), 'utf8');
const WORDS = ['/00.0', '.', ':', 'f', '*', 'any', 'switch ', 'gen6', 'x1', 'port 2', 'gbps', ...TEXT.split(/(?<=\n)/)];

const path = join(tempFolder(), 'node.expected');
const options = resolveOptions({ sysfs: smallServer().sysfs });
const inventory = await readInventory(options);

/** Lines that are each sound, as many as a file may hold. */
const manyLines = fc.record({
  count: fc.noBias(fc.constantFrom(...Array(200).fill(0), ...Array(20).fill(10), 18_000)),
  kinds: fc.array(fc.constantFrom('switch', 'gpu', 'rdma', 'accept'), { minLength: 1, maxLength: 3 }),
  depth: fc.nat(2),
});

function linesOf({ count, kinds, depth }) {
  return Array.from({ length: count }, (_, at) => {
    const [kind, address] = [kinds[at % kinds.length], `${(0x1000 + at).toString(16)}:00:01.0`];
    const where = address + '/00.0'.repeat(depth);
    if (kind === 'accept') return `accept aer-latched ${where} why\n`;
    return kind === 'rdma' ? `rdma ${address} port 1\n` : `${kind} ${address} ${where} any\n`;
  }).join('');
}

const textOf = ({ devices, ports, accepted }) =>
  [
    'lanescope-expected 1',
    ...devices.map(({ kind, address, place, id = 'any', link }) =>
      [kind, address, place, id, link && formatLink(link)].join(' '),
    ),
    ...ports.map(
      ({ address, port, rate }) => `rdma ${address} port ${port} ${rate === undefined ? '' : `${rate} Gb/s`}`,
    ),
    ...accepted.map(({ check, device, reason }) => `accept ${check} ${device} # ${reason}`),
  ].join('\n');

const edits = fc.array(textEdit(WORDS), { maxLength: 3 });

export default fc.asyncProperty(edits, manyLines, fc.option(place, { freq: 2 }), async (some, more, longNumber) => {
  const numbers = [...TEXT.matchAll(/\b\d+\b(?![:./])/g)];
  const at = numbers[longNumber % (numbers.length * 4)]?.index;
  const text = longNumber === null || !at ? TEXT : editText(TEXT, { at, length: 0, text: '1', times: 2500 });
  writeFileSync(path, some.reduce(editText, text) + linesOf(more));
  const expected = await unlessRefused(() => readExpected(path));
  if (!expected) return;
  const { devices, ports } = expected;
  assert.ok([...devices, ...ports].every(({ address }) => isPciAddress(address)));
  assert.ok(devices.every(({ link }) => !link || capacityOf(link) > 0));
  assert.ok(ports.every(({ rate = 1 }) => Number.isFinite(rate)));
  assert.deepEqual(parseExpected(textOf(expected), path), expected);
  const { missing } = compareExpected(expected, inventory, options);
  assert.ok(missing.length <= devices.length && missing.every(({ fact }) => !/undefined|NaN/.test(fact)));
});
