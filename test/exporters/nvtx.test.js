import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { NvtxSink } from '../../dist/exporters/nvtx/sink.js';
import { PackedSamples } from '../../dist/src/model/samples.js';
import { builtPath } from '../../dist/src/native/load.js';
import { attachTimeline } from '../../dist/src/native/timeline.js';
import { batchOf, batchWith, HEAT, RATE, tableOf } from '../support/made-up.js';

const layout = ({ field }) => ({ domain: 'd', group: 'g', name: field.name, unit: '', scale: 1, isSteady: true });

/** What reaches NVTX for windows of `[start, end, rate, heat]`, as `[time, rate, heat]`. NaN is a gap. */
function drawn(windows, recordingSince = 0) {
  const samples = [];
  const submit = ([, count], times, values) => {
    for (let at = 0; at < count; at++) samples.push([times[at], values[at * 2], values[at * 2 + 1]]);
  };
  const sink = new NvtxSink({ recordingSince, addGroup: () => 0, note() {}, submit }, layout);
  const table = tableOf([RATE, HEAT]);
  const arrays = [
    [0, 1],
    [1, 2],
    [2, 4],
  ].map((part) => Float64Array.from(windows.flatMap((window) => window.slice(...part))));
  sink.write(batchOf([table], [new PackedSamples(table, ...arrays, new Float64Array(2))]));
  sink.close();
  return samples;
}

describe('the NVTX sink', () => {
  it('stamps a window with its end, and puts a gap before one that does not follow the last', () => {
    assert.deepEqual(
      drawn([
        [10, 20, 1, 50],
        [20, 30, 2, NaN],
        [70, 80, 3, 51],
      ]),
      [
        [10, NaN, NaN],
        [20, 1, 50],
        [30, 2, NaN],
        [70, NaN, NaN],
        [80, 3, 51],
      ],
    );
  });

  it('draws equal values of a steady row as one sample, but not across a hole', () => {
    assert.deepEqual(
      drawn([
        [10, 20, 1, 50],
        [20, 30, 1, 50],
        [30, 40, 1, 50],
      ]),
      [
        [10, NaN, NaN],
        [40, 1, 50],
      ],
    );
    assert.deepEqual(
      drawn([
        [10, 20, 1, 50],
        [30, 40, 1, 50],
      ]),
      [
        [10, NaN, NaN],
        [20, 1, 50],
        [30, NaN, NaN],
        [40, 1, 50],
      ],
    );
  });

  it('splits the window in which the profile began, so that its rest is drawn', () => {
    assert.deepEqual(drawn([[10, 500, 1, 50]], 100), [
      [10, NaN, NaN],
      [100, 1, 50],
      [500, 1, 50],
    ]);
  });

  it('ends a row of nothing but gaps with what nsys exports for no value, which keeps the viewer from filling it', () => {
    assert.deepEqual(drawn([[10, 20, 1, NaN]]).at(-1), [21, NaN, 1e-323]);
  });

  it('forgets a process that has been gone for a minute, and ends its blank row, but keeps the rows of a device', () => {
    const [added, ended] = [[], []];
    const addGroup = (domain, name) => added.push(name);
    const submit = ([id], times, [value]) => value === 1e-323 && ended.push(added[id - 1]);
    const byLabel = (series) => ({ ...layout(series), group: Object.values(series.labels).join() });
    const sink = new NvtxSink({ recordingSince: 0, addGroup, note() {}, submit }, byLabel);
    const play = (seconds, ...labels) => {
      for (let second = 0; second < seconds; second++)
        sink.write(
          batchWith(
            tableOf([HEAT], labels),
            labels.map(() => NaN),
          ),
        );
    };
    const all = [{ pid: 'stays' }, { pid: 'leaves' }, { id: 'device' }];
    play(1, ...all);
    play(25, all[0]);
    play(10, ...all);
    assert.deepEqual([added, ended], [['stays', 'leaves', 'device'], []]);
    play(61, all[0]);
    play(1, ...all);
    assert.deepEqual([added, ended], [['stays', 'leaves', 'device', 'leaves'], ['leaves']]);
  });

  it('registers nothing outside a profiler, where nobody would read it', async function () {
    if (!existsSync(builtPath('timeline.node'))) this.skip();
    const timeline = await attachTimeline();
    assert.deepEqual(
      ['a', 'b'].map((name) => timeline.addGroup('d', name, [{ name, unit: '' }], name)),
      [0, 0],
    );
  });
});
