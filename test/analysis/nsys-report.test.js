// Made-up tables in the layout of an nsys export, for what no report at hand has: CUDA work, and the vendor's counters.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { RangeAnalysis } from '../../dist/src/analysis/range-analysis.js';
import { readReportTables } from '../../dist/src/nsys/report.js';
import { ROOT } from '../support/files.js';

const MS = 1e6;
const idOf = (pid, thread = 0) => (1n << 48n) | (BigInt(pid) << 24n) | BigInt(thread);

async function read(rows) {
  const all = { ANALYSIS_DETAILS: [{ duration: 1000 * MS }], ...rows };
  const report = await readReportTables({
    each: async (table, columns, visit) =>
      all[table]?.forEach((row) => visit(columns.map((name) => row[name] ?? null))),
  });
  const batches = [...report.batches];
  const analysis = new RangeAnalysis();
  for (const batch of batches) analysis.write(batch);
  return {
    host: report.host,
    notices: report.notices.join('\n'),
    ranges: batches.flatMap(({ ranges }) => ranges),
    run: analysis.finish(),
  };
}

/** One group with these fields, and a sample of these values every 10 ms for a second. */
function counters(names, values, typeName) {
  const times = Array.from({ length: 101 }, (_, index) => index);
  return {
    StringIds: [...names, typeName].map((value, id) => ({ id, value })),
    GENERIC_EVENT_TYPES: [{ typeId: 7n, nameId: typeName && names.length }],
    GENERIC_EVENT_TYPE_FIELDS: names.map((_, index) => ({ typeId: 7n, fieldIdx: index, fieldNameId: index })),
    GENERIC_EVENTS: times.map((id) => ({ genericEventId: id, typeId: 7n, timestamp: id * 10 * MS })),
    GENERIC_EVENT_DATA: times.flatMap((id) =>
      values.map((doubleVal, fieldIdx) => ({ genericEventId: id, fieldIdx, doubleVal })),
    ),
  };
}

describe('reading an nsys report', () => {
  it("uses a range's span on the GPU where it launched work, and says so", async () => {
    const range = (text, start, end, thread = 5) => ({ eventType: 59, text, start, end, globalTid: idOf(5, thread) });
    const call = (start, correlationId) => ({ start, correlationId, globalTid: idOf(5, 5) });
    const { ranges, notices } = await read({
      NVTX_EVENTS: [range('copy', 10, 20), range('other thread', 10, 20, 6), range('killed', 30, 1.8e12)],
      CUPTI_ACTIVITY_KIND_RUNTIME: [call(15, 2), call(12, 1), call(25, 3)],
      CUPTI_ACTIVITY_KIND_MEMCPY: [{ start: 100, end: 200, globalPid: idOf(5), correlationId: 1 }],
      CUPTI_ACTIVITY_KIND_KERNEL: [
        [200, 300, 5, 2],
        [300, 400, 5, 3],
        [0, 900, 9, 1],
      ].map(([start, end, pid, correlationId]) => ({ start, end, globalPid: idOf(pid), correlationId })),
    });
    assert.deepEqual(
      ranges.map(({ name, start, end, isOpen }) => [name, start, end, isOpen]),
      [
        ['other thread', 10, 20, undefined],
        ['killed', 30, 1000 * MS, true],
        ['copy', 100, 300, undefined],
      ],
    );
    assert.match(notices, /1 of 3 ranges launched CUDA work.*not been tried on a real one/);
  });

  it("gives a range the work of its process's threads that have no ranges, and finds the host without counters", async () => {
    const { ranges, host } = await read({
      TARGET_INFO_SYSTEM_ENV: [
        { name: 'Hostname', value: 'node7' },
        { name: 'CpuCores', value: '2' },
      ],
      NVTX_EVENTS: [{ eventType: 59, text: 'backward', start: 10, end: 20, globalTid: idOf(5, 5) }],
      CUPTI_ACTIVITY_KIND_RUNTIME: [5, 6].map((id) => ({ start: 7 + id, correlationId: id, globalTid: idOf(5, id) })),
      CUPTI_ACTIVITY_KIND_KERNEL: [{ start: 100, end: 101, globalPid: idOf(5), correlationId: 5 }],
      CUPTI_ACTIVITY_KIND_GRAPH_TRACE: [{ start: 101, end: 900, globalPid: idOf(5), correlationId: 6 }],
    });
    assert.deepEqual([ranges[0].start, ranges[0].end, host], [100, 900, 'node7']);
  });

  for (const [maker, names, values] of [
    [
      "the vendor's plugin",
      ['RX_MBs', 'TX_MBs', 'RX_Util', 'TX_Util'],
      [1000, -Number.MIN_VALUE, 95, 2 * Number.MIN_VALUE],
    ],
    ['the first release', ['Receive', 'Transmit', 'Receive utilization'], [1000 * 2 ** 20, -Number.MIN_VALUE, 95]],
  ]) {
    it(`gives the traffic of unnamed groups from ${maker}, and no figure for a row of gaps`, async () => {
      const { run, notices } = await read(counters(names, values));
      assert.deepEqual(
        run.whole.links.map(({ device, direction, bytes, saturatedRatio }) => [
          device,
          direction,
          bytes,
          Math.round(saturatedRatio),
        ]),
        [['group 1', 'receive', 1000 * 2 ** 20, 1]],
      );
      assert.match(notices, /1 counter group .* name no port/);
    });
  }

  it('refuses a note on a group that is cut short, or holds what no plugin writes', async () => {
    const [group, share] = readFileSync(join(ROOT, 'test/fixtures/group-notes-v1.txt'), 'utf8').split('\n');
    const scales = ['0', '-1', 'null'].map((scale) => group.replace(/(?<="scale":)[^}]+/, scale));
    for (const name of [
      group.slice(0, -9),
      group.replace('"rows":[', '$&null,'),
      share.replace('0.8', '8'),
      ...scales,
    ]) {
      await assert.rejects(read({ ...counters(['RX_MBs'], [1]), NVTX_PAYLOAD_SCHEMAS: [{ name }] }), {
        message: /note on a group of counters is damaged/,
        exitStatus: 1,
      });
    }
  });

  it('reads version 1 of the notes on groups', async () => {
    const notes = readFileSync(join(ROOT, 'test/fixtures/group-notes-v1.txt'), 'utf8').trim().split('\n');
    const rows = counters(['RX_MBs', 'TX_MBs'], [1, 2], 'H3P_PCIe_Switch/PEX90144_0(0000:10:00.0)/Port_16_throughput');
    const [{ device, port, peer, bytes, observedRatio }] = (
      await read({ ...rows, NVTX_PAYLOAD_SCHEMAS: notes.map((name) => ({ name })) })
    ).run.whole.links;
    assert.deepEqual(
      [device, port, peer.kind, bytes, observedRatio.toFixed(2)],
      ['0000:10:00.0', '16', 'gpu', 2 ** 20, '0.80'],
    );
  });
});
