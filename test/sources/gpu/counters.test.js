// The rule for counters that misbehave, on both GPU sources.

import assert from 'node:assert/strict';
import { amdCard, metricsTable, replace } from '../../support/amd.js';
import { sample } from '../../support/batches.js';
import { act, inTurn } from '../../support/gpu.js';
import { needNvml, StandInNvml } from '../../support/nvml.js';

const [TOTAL, RATE] = ['total', 'per_second'].map((end) => `gpu_interconnect_receive_bytes_${end}`);
const START = 50e9;

/** Each gives the options of a session, and a way to set a link's counter of kibibytes. */
const CARDS = {
  nvidia() {
    const nvml = new StandInNvml({ nvlinkKibibytes: START });
    return [{ nvmlLibrary: nvml.library }, (nvlinkKibibytes) => nvml.set(0, { nvlinkKibibytes }), 18 * 26.562e9];
  },
  amd() {
    const table = (count) => metricsTable('1.5', { read: [count], write: [0] });
    const { sysfs, folder } = amdCard({ gpu_metrics: table(START) });
    return [{ sysfs }, (count) => replace(folder, 'gpu_metrics', table(count)), 128e9];
  },
};

// The readings after the first, and the kibibytes that they add.
const TROUBLES = {
  'blinks to zero': [[0, START + 500, START + 700], 700],
  'reads all ones': [[2 ** 32 - 1, START + 500, START + 700], 700],
  'leaps further than its link could carry, and comes back': [[START * 1000, START + 500, START + 700], 700],
  'leaps, and counts on from there': [[START * 1000, START * 1000 + 200], 200],
  'is reset': [[0, 300, 500], 500],
};

describe('GPU counters that misbehave, on stand-ins', () => {
  before(function () {
    needNvml(this);
  });

  for (const [source, card] of Object.entries(CARDS)) {
    for (const [what, [readings, added]] of Object.entries(TROUBLES)) {
      it(`${source}: counts only what moved when a counter ${what}`, async () => {
        const [options, set, capacity] = card();
        let setAt = 0;
        const isRead = (collected) => collected.windows(TOTAL).filter(({ start }) => start > setAt).length >= 1;
        const steps = readings.flatMap((reading) => [
          act(() => (set(reading), (setAt = Number(process.hrtime.bigint())))),
          isRead,
        ]);
        const collected = await sample({ source, module: 'throughput', ...options }, inTurn(isRead, ...steps));
        const totals = collected.measured(TOTAL).map(({ value }) => value / 1024 - START);
        assert.deepEqual([totals[0], totals.at(-1)], [0, added]);
        assert.deepEqual(
          totals,
          totals.toSorted((a, b) => a - b),
        );
        assert.deepEqual(
          collected.measured(RATE).filter(({ value }) => value > capacity),
          [],
        );
        if (/leaps|ones/.test(what)) assert.ok(collected.last('lanescope_source_dropped_values_total') > 0);
      });
    }
  }

  it('adds no energy that a GPU could not have used', async () => {
    const nvml = new StandInNvml({ millijoules: 5e6 });
    const table = (joules) => metricsTable('1.5', { energy: joules * 2 ** 16 });
    const { sysfs, folder } = amdCard({ gpu_metrics: table(5000) });
    const devices = [StandInNvml.address(0), '0000:03:00.0'];
    let setAt = 0;
    const isRead = (collected) =>
      devices.every((device) => collected.windows('gpu_energy_joules_total', { device }).at(-1)?.end > setAt + 1e8);
    const set = (joules) =>
      act(() => {
        nvml.set(0, { millijoules: joules * 1000 });
        replace(folder, 'gpu_metrics', table(joules));
        setAt = Number(process.hrtime.bigint());
      });
    const options = { source: 'nvidia,amd', module: 'power', nvmlLibrary: nvml.library, sysfs };
    const collected = await sample(options, inTurn(isRead, set(9e9), isRead, set(5700), isRead));
    assert.deepEqual(
      devices.map((device) => collected.last('gpu_energy_joules_total', { device })),
      [5700, 5700],
    );
  });
});
