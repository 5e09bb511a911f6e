import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setImmediate as turn } from 'node:timers/promises';
import fc from 'fast-check';
import { kept } from '../../dist/src/model/samples.js';
import { SourceOutput } from '../../dist/src/sampling/source-output.js';
import { chooseSink } from '../../dist/src/session/sinks/registry.js';
import { SinkSet } from '../../dist/src/session/sinks/sink-set.js';
import { Collected } from '../support/batches.js';
import { tempFolder } from '../support/files.js';
import { batchOf, HEAT, tableOf } from '../support/made-up.js';
import { readRecording } from '../support/recordings.js';

const batchWith = (samples) => batchOf([samples.table], [samples]);

function newWriter() {
  const writer = new SourceOutput('test').addTable(tableOf([HEAT]));
  let time = 0;
  const take = (...values) => {
    for (const value of values) {
      writer.openWindow(time, (time += 1e6));
      if (Array.isArray(value)) writer.setTotal(0, ...value);
      else writer.set(0, value);
    }
    return writer.take();
  };
  return take;
}

const valuesOf = (samples) => Array.from(samples.end, (_, window) => samples.value(window, 0));

describe('the memory of samples', () => {
  it('is used again only after a release, and a kept copy stays as it was', () => {
    const batches = fc.array(fc.tuple(fc.array(fc.nat(100), { minLength: 1, maxLength: 40 }), fc.boolean()));
    const property = fc.property(batches, (all) => {
      const take = newWriter();
      const held = all.map(([values, isReleased]) => {
        const samples = take(...values);
        const own = isReleased ? kept(samples) : samples;
        if (isReleased) samples.release();
        return own;
      });
      assert.deepEqual(
        held.map(valuesOf),
        all.map(([values]) => values),
      );
    });
    fc.assert(property, { seed: 21 });
  });

  it('does not keep them from being cloned', () => {
    assert.deepEqual([...structuredClone(newWriter()(1, 2)).offsets], [1, 2]);
  });

  it('keeps totals exact when their origin moves, within a batch or between two', () => {
    const take = newWriter();
    const all = [take([0, 5], [2 ** 52, 1]), take(NaN, [2 ** 60, 3], [2 ** 60, 4]), take([2 ** 61, 1])];
    assert.deepEqual(
      all.flatMap((samples) => Array.from(samples.end, (_, window) => samples.total(window, 0))),
      [5n, 2n ** 52n + 1n, undefined, 2n ** 60n + 3n, 2n ** 60n + 4n, 2n ** 61n + 1n],
    );
  });

  /** How many pieces of memory ten batches take, and what a sink that lags two behind saw of them. */
  async function throughSinks(keepsNoSamples) {
    const [take, seen, memory] = [newWriter(), [], new Set()];
    const write = async ({ samples: [samples] }) => {
      for (let wait = samples.end[0] < 3e6 ? 3 : 0; wait > 0; wait--) await turn();
      seen.push(keepsNoSamples ? kept(samples) : samples);
    };
    const quick = { name: 'quick', keepsNoSamples: true, create: () => ({ write() {} }) };
    const set = await SinkSet.open([quick, { name: 'slow', keepsNoSamples, create: () => ({ write }) }]);
    for (let value = 0; value < 10; value++, await turn()) {
      const samples = take(value);
      memory.add(samples.offsets.buffer);
      set.write(batchWith(samples));
    }
    await set.close();
    assert.deepEqual(seen.flatMap(valuesOf), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
    return memory.size;
  }

  it('is released once the slowest sink has written them', async () => assert.ok((await throughSinks(true)) < 10));

  it('is never released beside a sink that may keep them', async () => assert.equal(await throughSinks(false), 10));

  it('is not held by a recording that waits for more batches', async () => {
    const [take, path] = [newWriter(), join(tempFolder(), 'r.arrows')];
    const set = await SinkSet.open([await chooseSink(`file=${path}`)]);
    for (let value = 0; value < 10; value++, await set.idle()) set.write(batchWith(take(value)));
    await set.close();
    const values = new Collected((await readRecording(path)).batches).windows(HEAT.name).map(({ value }) => value);
    assert.deepEqual(values, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
  });
});
