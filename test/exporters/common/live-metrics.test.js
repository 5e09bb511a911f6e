import assert from 'node:assert/strict';
import fc from 'fast-check';
import { LiveMetrics } from '../../../dist/exporters/common/live-metrics.js';
import { batchOf, batchWith, BYTES, HEAT, INFO, RATE, samplesOf, tableOf, USE } from '../../support/made-up.js';

describe('LiveMetrics', () => {
  let live;
  const pointsOf = (field) => [...(live.families.get(field.name)?.points.values() ?? [])];
  beforeEach(() => (live = new LiveMetrics()));

  it('keeps the latest value, gives descriptions the value 1, and leaves rates out', () => {
    live.write(batchWith(tableOf([BYTES, HEAT, RATE, INFO]), [10, 50, 7], [20, 51, 8]));
    assert.deepEqual(
      [BYTES, HEAT, INFO, RATE].map((field) => pointsOf(field)[0]?.value),
      [20, 51, 1, undefined],
    );
  });

  it('has no value while the latest window has none, so that a lost device does not look idle', () => {
    const table = tableOf([BYTES, HEAT]);
    const values = () => [BYTES, HEAT].map((field) => pointsOf(field)[0].value);
    live.write(batchWith(table, [10, 50], [NaN, NaN]));
    assert.deepEqual(values(), [undefined, undefined]);
    live.write(batchWith(table, [30, 52]));
    live.write(batchOf([table]));
    assert.deepEqual(values(), [30, 52]);
  });

  it('counts each measured window in one bucket, whose bound is inclusive', () => {
    live.write(batchWith(tableOf([USE]), [0], [0.01], [0.011], [NaN], [0.9], [0.91], [1]));
    assert.deepEqual(pointsOf(USE)[0].counts, [2, 1, 0, 0, 0, 1, 2, 0]);
    assert.equal(pointsOf(USE)[0].value, 0.01 + 0.011 + 0.9 + 0.91 + 1);
  });

  it('carries a series into a replacement table, with the last samples of the old one', () => {
    const [old, next] = [tableOf([USE], ['a', 'b']), tableOf([USE], ['c', 'a'])];
    live.write(batchWith(old, [1, 1]));
    live.write(batchOf([next], [samplesOf(old, [[1, 1]]), samplesOf(next, [[0.5, 1]])]));
    assert.deepEqual(
      pointsOf(USE).map(({ series, value }) => [series.labels.id, value]),
      [
        ['a', 3],
        ['c', 0.5],
      ],
    );
  });

  it('holds exactly the series of the live tables, however tables come and go', () => {
    const ids = fc.uniqueArray(fc.integer({ min: 0, max: 5 }));
    const step = fc.record({ keep: fc.array(fc.boolean()), add: fc.array(ids, { maxLength: 3 }), brief: ids });
    const property = fc.property(fc.array(step), (steps) => {
      live = new LiveMetrics();
      let tables = [];
      for (const { keep, add, brief } of steps) {
        tables = [...tables.filter((_, index) => keep[index]), ...add.map((each) => tableOf([HEAT, INFO], each))];
        live.write(batchOf(tables, [samplesOf(tableOf([HEAT], brief), [brief])]));
        const expected = new Set(tables.flatMap(({ series, info }) => [...series, ...info].map(({ key }) => key)));
        assert.deepEqual(new Set([...live.families.values()].flatMap(({ points }) => [...points.keys()])), expected);
        assert.equal(live.families.size, expected.size > 0 ? 2 : 0);
      }
    });
    fc.assert(property, { seed: 1 });
  });
});
