import assert from 'node:assert/strict';
import fc from 'fast-check';
import { BatchPacker, BatchUnpacker } from '../../dist/src/session/sinks/module/messages.js';
import { batchOf, BYTES, INFO, samplesOf, tableOf } from '../support/made-up.js';

describe("batches on their way to a sink's thread", () => {
  it('arrive equal, with one object for each table and field, and each table is sent once', () => {
    const step = fc.record({ keep: fc.array(fc.boolean()), added: fc.nat(3) });
    const property = fc.property(fc.array(step), (steps) => {
      const [packer, unpacker, copies] = [new BatchPacker(), new BatchUnpacker(), new Map()];
      let tables = [];
      for (const { keep, added } of steps) {
        const fresh = Array.from({ length: added }, () => tableOf([BYTES, INFO]));
        const samples = [...tables, ...fresh].map((table) => samplesOf(table, [[1], [NaN]], [2 ** 63]));
        tables = [...tables.filter((_, index) => keep[index]), ...fresh];
        const batch = batchOf(tables, samples, [{ kind: 'notice', message: 'a' }]);
        const packed = structuredClone(packer.pack(batch));
        const copy = unpacker.unpack(packed);

        assert.equal(JSON.stringify(copy.tables), JSON.stringify(tables));
        assert.deepEqual(
          [copy.time, copy.wallClockOffset, copy.events],
          [batch.time, batch.wallClockOffset, batch.events],
        );
        assert.equal(packed.newTables.size, added);
        copy.samples.forEach((each, index) => {
          assert.deepEqual(
            [each.total(0, 0), each.value(1, 0), each.end],
            [2n ** 63n + 1n, undefined, samples[index].end],
          );
          assert.equal(copies.get(samples[index].table) ?? each.table, each.table);
          copies.set(samples[index].table, each.table);
        });
        assert.ok(tables.every((table, index) => copies.get(table) === copy.tables[index]));
      }
      assert.ok(new Set([...copies.values()].map(({ series }) => series[0].field)).size <= 1);
    });
    fc.assert(property, { seed: 1, numRuns: 50 });
  });
});
