import type { Batch } from '../model/batch.js';
import type { Range } from '../model/range.js';
import { pick, type Samples } from '../model/samples.js';
import { counted } from '../support/text.js';
import { SECOND } from '../support/time.js';
import { readCounters } from './report-counters.js';
import { readRanges } from './report-ranges.js';
import { type ReportTables, withReportTables } from './report-tables.js';

const BATCH_TIME = SECOND / 5;

/** An nsys report as a stream of batches, on the monotonic clock of the machine that made it. */
export interface NsysReport {
  readonly host: string | undefined;
  readonly start: number;
  readonly wallClockOffset: number;
  /** What the user should know of it, a line each. */
  readonly notices: readonly string[];
  readonly batches: Iterable<Batch>;
}

function* inBatches(
  all: readonly Samples[],
  ranges: readonly Range[],
  start: number,
  wallClockOffset: number,
): Generator<Batch> {
  const tables = all.map(({ table }) => table);
  const next = all.map(() => 0);
  for (
    let time = start + BATCH_TIME, range = 0;
    range < ranges.length || all.some(({ count }, at) => next[at] < count);
    time += BATCH_TIME
  ) {
    const samples = all.flatMap((each, at) => {
      const first = next[at];
      while (next[at] < each.count && each.end[next[at]] <= time) next[at]++;
      return next[at] > first ? pick(each, each.table, [...each.table.series.keys()], first, next[at] - 1) : [];
    });
    const first = range;
    while (range < ranges.length && ranges[range].start <= time) range++;
    yield { time, wallClockOffset, tables, samples, events: [], ranges: ranges.slice(first, range) };
  }
}

export async function readReportTables(tables: ReportTables): Promise<NsysReport> {
  const strings = new Map<number, string>();
  let [start, wallClock, duration] = [0, 0, Infinity];
  await tables.each('StringIds', ['id', 'value'], ([id, value]) => strings.set(Number(id), String(value)));
  await tables.each(
    'TARGET_INFO_SESSION_START_TIME',
    ['systemClockNs', 'utcEpochNs'],
    (cells) => ([start, wallClock] = cells.map(Number)),
  );
  await tables.each('ANALYSIS_DETAILS', ['duration'], ([length]) => (duration = Number(length)));
  let host: string | undefined;
  await tables.each('TARGET_INFO_SYSTEM_ENV', ['name', 'value'], ([name, value]) => {
    if (name === 'Hostname') host = String(value);
  });
  const { samples, unnamed } = await readCounters(tables, strings, start);
  const { ranges, onGpu } = await readRanges(tables, strings, start, duration);
  const notices = [
    samples.length === 0 &&
      'it has no counters of links. Profile with "lanescope profile", or with --enable lanescope.',
    unnamed > 0 &&
      `${counted(unnamed, 'counter group')} of the vendor's plugin or of Lanescope 0.1 name no port and no observed share, so they are numbered in the report's order.`,
    onGpu > 0 &&
      `${onGpu} of ${counted(ranges.length, 'range')} launched CUDA work, and count by their span on the GPU; the others by theirs on the CPU. Spans on the GPU have not been tried on a real one.`,
    onGpu === 0 &&
      ranges.length > 0 &&
      'ranges count by their span on the CPU, as none launched CUDA work in this report.',
  ].filter((line) => typeof line === 'string');
  return {
    host,
    start,
    wallClockOffset: wallClock - start,
    notices,
    batches: inBatches(samples, ranges, start, wallClock - start),
  };
}

/** Unlike a recording, a report is held in memory: nsys does not export it in order of time. */
export const readReport = (nsys: string, path: string): Promise<NsysReport> =>
  withReportTables(nsys, path, readReportTables);
