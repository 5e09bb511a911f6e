import assert from 'node:assert/strict';
import fc from 'fast-check';
import { LiveMetrics } from '../../../dist/exporters/common/live-metrics.js';
import { render as renderLive } from '../../../dist/exporters/prometheus/exposition.js';
import { allFields } from '../../support/deploy.js';
import {
  batchOf,
  batchWith,
  BYTES,
  exposition as render,
  HEAT,
  INFO,
  samplesOf,
  tableOf,
  USE,
} from '../../support/made-up.js';
import { Scrape } from '../../support/serve.js';

describe('the Prometheus exposition', () => {
  it('writes counters, gauges, descriptions and histograms', async () => {
    const text = await render('text', batchWith(tableOf([USE, HEAT, BYTES, INFO]), [0.25, 50, 1], [1, -1.5, 2.25]));
    const buckets = Object.entries({ 0.01: 0, 0.1: 0, 0.25: 1, 0.5: 1, 0.75: 1, 0.9: 1, '1.0': 2, '+Inf': 2 });
    assert.deepEqual(text.split('\n').filter(Boolean), [
      '# HELP test_heat_celsius Help of test_heat_celsius.',
      '# TYPE test_heat_celsius gauge',
      'test_heat_celsius{id="a"} -1.5',
      '# HELP test_info Help of test_info.',
      '# TYPE test_info gauge',
      'test_info{id="a"} 1',
      '# HELP test_moved_bytes_total Help of test_moved_bytes_total.',
      '# TYPE test_moved_bytes_total counter',
      'test_moved_bytes_total{id="a"} 2.25',
      '# HELP test_use_ratio Help of test_use_ratio. Each sampling window is one observation.',
      '# TYPE test_use_ratio histogram',
      ...buckets.map(([le, count]) => `test_use_ratio_bucket{le="${le}",id="a"} ${count}`),
      'test_use_ratio_sum{id="a"} 1.25',
      'test_use_ratio_count{id="a"} 2',
    ]);
  });

  it('writes OpenMetrics, whose help texts may hold no bare quote', async () => {
    const batch = batchWith(tableOf([{ ...BYTES, help: 'A "b" \\ c\nd' }], [{}]), [5]);
    assert.equal(
      await render('openmetrics', batch),
      "# HELP test_moved_bytes A 'b' \\\\ c\\nd\n# TYPE test_moved_bytes counter\ntest_moved_bytes_total 5\n# EOF\n",
    );
  });

  it('keeps all 64 bits of a counter', async () => {
    const table = tableOf([BYTES, HEAT], ['a', 'b} -1\nx_total']);
    const batch = batchOf([table], [samplesOf(table, [[2 ** 32 - 1, -1, 1, -2]], [2 ** 64 - 2 ** 32, 0, 2 ** 53, 0])]);
    for (const format of ['text', 'openmetrics']) {
      assert.deepEqual(
        new Scrape(await render(format, batch)).lines.map(({ text }) => text),
        ['-1', '-2', '18446744073709551615', '9007199254740993'],
      );
    }
  });

  it('leaves out what is missing or over, heading and all', async () => {
    const [stays, goes] = [tableOf([HEAT, USE]), tableOf([BYTES, INFO])];
    const first = batchOf([stays, goes], [samplesOf(stays, [[50, NaN]]), samplesOf(goes, [[1]])]);
    assert.equal(await render('text', first, batchWith(stays, [NaN, NaN])), '\n');
  });

  it('says in the help of a family that it is simulated', async () => {
    assert.match(
      await render('text', batchWith(tableOf([HEAT], ['a'], { simulated: true }), [1])),
      /^# HELP \w+ Simulated\. /,
    );
  });

  it('gives each line its own value, across a change of series', async () => {
    const tables = [0, 500].map((from) =>
      tableOf(
        [HEAT],
        Array.from({ length: 3000 }, (_, index) => from + index),
      ),
    );
    const batches = tables.map((table) =>
      batchWith(
        table,
        table.series.map(({ labels }) => Number(labels.id)),
      ),
    );
    const { lines } = new Scrape(await render('text', ...batches));
    assert.deepEqual(
      lines.map(({ labels, value }) => [labels.id, value]),
      tables[1].series.map(({ labels }) => [labels.id, Number(labels.id)]),
    );
  });

  it('keeps any label value as text', async () => {
    const name = fc.string({ minLength: 1, unit: fc.constantFrom(...'"\\\n\r\t{}=,# n0é😀') });
    const property = fc.asyncProperty(name, fc.constantFrom('text', 'openmetrics'), async (id, format) => {
      const { lines } = new Scrape(await render(format, batchWith(tableOf([HEAT, USE], [id]), [7, 1])));
      assert.deepEqual(
        lines.map(({ labels }) => labels.id),
        Array(11).fill(id),
      );
    });
    await fc.assert(property, { seed: 1 });
  });

  it('has no two fields that OpenMetrics would take for one family', async () => {
    const families = (await allFields()).map(({ name }) => name.replace(/_total$/, ''));
    assert.deepEqual(
      families.filter((name, index) => families.indexOf(name) !== index),
      [],
    );
  });
});

describe('a scrape after another', () => {
  it('is the same as a first one, whatever has changed in between', async () => {
    const tables = [['a'], ['a', 'b'], ['b']].map((ids) => tableOf([HEAT, BYTES, USE], ids));
    const step = fc.tuple(
      fc.nat(2),
      fc.array(fc.constantFrom(0, 1, NaN), { minLength: 6, maxLength: 6 }),
      fc.boolean(),
    );
    const property = fc.asyncProperty(fc.array(step), async (steps) => {
      const [metrics, batches] = [new LiveMetrics(), []];
      for (const [index, values, isText] of steps) {
        const [table, format] = [tables[index], isText ? 'text' : 'openmetrics'];
        batches.push(batchWith(table, values.slice(0, table.series.length)));
        metrics.write(batches.at(-1));
        assert.equal(String(await renderLive(metrics, format)), await render(format, ...batches));
      }
    });
    await fc.assert(property, { seed: 21 });
  });
});
