import assert from 'node:assert/strict';
import fc from 'fast-check';
import { decodeMetrics } from '../../../dist/src/sources/amd/metrics-table.js';
import { metricsTable, taggedTable } from '../../support/amd.js';

const LINKS = [1, 2, 3, 4, 5, 6, 7, 8];
const RAW = {
  ...{ edge: 40, hotspot: 50, mem: 60, gfx: 70, umc: 20, power: 300, gfxclk: 2100, uclk: 1300, energy: 5 * 2 ** 16 },
  ...{ bandwidth: 18, recoveries: 1, replays: 2, rollovers: 3, naksSent: 4, naksReceived: 5 },
  ...{ read: LINKS, write: LINKS.map((link) => link * 10) },
};
const CLOCKS = { graphicsClock: [2100e6], memoryClock: [1300e6] };
const COMMON = {
  ...CLOCKS,
  junction: [50],
  memoryTemperature: [60],
  utilization: [0.7],
  memoryActivity: [0.2],
  power: [300],
};
const FROM_1_4 = {
  ...{ ...COMMON, energy: [5], recoveries: [1], replay: [2], replay_rollover: [3] },
  ...{ xgmiRead: LINKS.map((link) => link * 1024), xgmiWrite: LINKS.map((link) => link * 10240) },
};
const FROM_1_5 = { ...FROM_1_4, nak_sent: [4], nak_received: [5] };
const APU = { ...CLOCKS, edge: [0.4] };

describe('amd: gpu_metrics', () => {
  const versions = [
    ['1.1', 96, { ...COMMON, edge: [40] }],
    ['1.2', 104, { ...COMMON, edge: [40] }],
    ['1.3', 120, { ...COMMON, edge: [40] }],
    ['1.4', 288, FROM_1_4],
    ['1.5', 360, FROM_1_5],
    ['1.6', 1664, FROM_1_5],
    ['1.7', 2208, FROM_1_5],
    ['1.8', 3872, FROM_1_5],
    ['2.1', 120, APU],
    ['2.2', 128, { ...APU, utilization: [0.7] }],
    ['2.3', 152, APU],
    ['2.4', 168, { ...APU, utilization: [0.007], power: [0.3] }],
    ['3.0', 264, { ...CLOCKS, utilization: [0.7], power: [0.3] }],
  ];
  for (const [version, size, expected] of versions) {
    it(`decodes version ${version}, and nothing from all ones`, () => {
      const table = metricsTable(version, RAW);
      assert.equal(table.length, size);
      assert.deepEqual(decodeMetrics(table), expected);
      assert.ok(
        Object.values(decodeMetrics(metricsTable(version)))
          .flat()
          .every(Number.isNaN),
      );
    });
  }

  it('decodes version 1.9 by its tags, skipping unknown ids and unexpected units', () => {
    const rows = [
      [200, 0, 1, 1, 2, 3],
      [0, 2, 2, 50],
      [3, 0, 2, 300],
      [7, 0, 8, 2 ** 17],
      [27, 0, 8, 4],
      [28, 0, 4, 5],
      [29, 9, 8, ...LINKS],
      [33, 1, 2, 2100, 0xffff],
    ];
    const expected = { junction: [50], energy: [2], nak_sent: [4], nak_received: [5], xgmiRead: FROM_1_4.xgmiRead };
    assert.deepEqual(decodeMetrics(taggedTable(rows)), { ...expected, graphicsClock: [2100e6, NaN] });
  });

  it('refuses a version that it does not know, and a size that does not fit the version', () => {
    const relabelled = (version) => Buffer.from([120, 0, ...version, ...metricsTable('1.3', RAW).subarray(4)]);
    assert.match(decodeMetrics(relabelled([1, 0])), /version 1\.0, which Lanescope does not know/);
    assert.match(decodeMetrics(relabelled([1, 10])), /version 1\.10, which/);
    for (const minor of [2, 6, 9]) assert.match(decodeMetrics(relabelled([1, minor])), /120 bytes does not fit/);
    assert.match(decodeMetrics(metricsTable('1.3').subarray(0, 100)), /no valid table/);
  });

  it('never throws, whatever follows a header', () => {
    const table = fc.tuple(fc.integer({ min: 1, max: 3 }), fc.nat(9), fc.uint8Array({ maxLength: 400, size: 'max' }));
    fc.assert(
      fc.property(table, ([major, minor, body]) => {
        const size = body.length + 4;
        assert.ok(decodeMetrics(Buffer.from([size & 255, size >> 8, major, minor, ...body])));
      }),
      { seed: 6, numRuns: 2000 },
    );
  });
});
