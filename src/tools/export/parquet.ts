import type { Samples } from '../../model/samples.js';
import type { Excerpt } from '../../recording/excerpt.js';
import { packageVersion } from '../../support/package.js';
import { SECOND } from '../../support/time.js';
import {
  type Chunk,
  compress,
  flagChunk,
  MAX_GROUP_ROWS,
  packIndexes,
  ParquetFile,
  Runs,
  TextColumn,
} from './parquet-pages.js';
import { perSeries, samplesOf, TEXT_COLUMNS, textCells } from './rows.js';

const MAX_TOTAL = 2n ** 64n - 1n;
/** Bytes of one column's distinct texts in a row group, which bounds memory where ranges have many long names. */
const MAX_TEXT_BYTES = 2 ** 21;
const TWO_32 = 2 ** 32;

const required = { repetition_type: 'REQUIRED' } as const;
const COLUMNS = [
  {
    ...required,
    name: 'time',
    type: 'INT64',
    logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'NANOS' },
  },
  { ...required, name: 'start', type: 'DOUBLE' },
  { ...required, name: 'end', type: 'DOUBLE' },
  ...TEXT_COLUMNS.map((name) => ({ ...required, name, type: 'BYTE_ARRAY', converted_type: 'UTF8' }) as const),
  { ...required, name: 'simulated', type: 'BOOLEAN' },
  { ...required, name: 'value', type: 'DOUBLE' },
  { repetition_type: 'OPTIONAL', name: 'total', type: 'INT64', converted_type: 'UINT_64' },
] as const;

const aboutSeries = perSeries((table, series) => {
  const { kind, unit } = series.field;
  return { cells: textCells(table, series), hasTotal: kind === 'counter' && (unit === 'bytes' || unit === 'count') };
});

/** Parquet wants a lowest zero to be negative, and a highest one positive. */
function doubleStatistics(values: Float64Array): Chunk['statistics'] {
  let [min, max] = [Infinity, -Infinity];
  for (let at = values.length - 1; at >= 0; at--) {
    if (values[at] < min) min = values[at];
    if (values[at] > max) max = values[at];
  }
  return { min_value: min === 0 ? -0 : min, max_value: max === 0 ? 0 : max, null_count: 0n };
}

/** Compares them in halves, since each BigInt that is looked at would be allocated. */
function integerStatistics(values: BigInt64Array | BigUint64Array, nulls = 0): Chunk['statistics'] {
  const halves = new Uint32Array(values.buffer, values.byteOffset, values.length * 2);
  const sign = values instanceof BigInt64Array ? 1 << 31 : 0;
  const upper = (at: number): number => (halves[at * 2 + 1] ^ sign) >>> 0;
  const difference = (a: number, b: number): number => upper(a) - upper(b) || halves[a * 2] - halves[b * 2];
  let [lowest, highest] = [0, 0];
  for (let at = 1; at < values.length; at++) {
    if (difference(at, lowest) < 0) lowest = at;
    else if (difference(at, highest) > 0) highest = at;
  }
  return { min_value: values.at(lowest), max_value: values.at(highest), null_count: BigInt(nulls) };
}

/** The columns that each group starts anew. */
const emptyRuns = (): { texts: TextColumn[]; simulated: Runs; hasTotal: Runs; flags: Set<boolean> } => ({
  texts: TEXT_COLUMNS.map(() => new TextColumn()),
  simulated: new Runs(1),
  hasTotal: new Runs(1),
  flags: new Set(),
});

/** Collects the rows of one row group after another. */
class RowGroup {
  rows = 0;
  private windows = 0;
  private totalCount = 0;
  private runs = emptyRuns();
  // The three times are dictionaries of the windows that have a row, and share their indexes.
  private readonly time = new BigInt64Array(MAX_GROUP_ROWS);
  private readonly start = new Float64Array(MAX_GROUP_ROWS);
  private readonly end = new Float64Array(MAX_GROUP_ROWS);
  private readonly windowOfRow = new Uint16Array(MAX_GROUP_ROWS);
  private readonly values = new Float64Array(MAX_GROUP_ROWS);
  private readonly totals = new BigUint64Array(MAX_GROUP_ROWS);
  private readonly totalHalves = new Uint32Array(this.totals.buffer);
  /** For each window of the present samples: its place in the dictionaries, or -1. */
  private entries = new Int32Array(0);
  private wallClockOffset = 0n;

  constructor(private readonly began: number) {}

  get isFull(): boolean {
    return this.rows === MAX_GROUP_ROWS || this.runs.texts.some(({ size }) => size > MAX_TEXT_BYTES);
  }

  begin({ count }: Samples, wallClockOffset: number): void {
    if (this.entries.length < count) this.entries = new Int32Array(count);
    this.entries.fill(-1, 0, count);
    this.wallClockOffset = BigInt(Math.round(wallClockOffset));
  }

  /** Adds the measured values of a series, from window `from` up to the last row of a group. Returns the next window. */
  add(samples: Samples, index: number, from: number, { cells, hasTotal }: ReturnType<typeof aboutSeries>[0]): number {
    const { entries, runs, rows: rowsBefore } = this;
    const { offsets, origins, count, table } = samples;
    let window = from;
    for (; window < count && this.rows < MAX_GROUP_ROWS; window++) {
      const value = offsets[window * origins.length + index] + origins[index];
      if (Number.isNaN(value)) continue;
      if (entries[window] < 0) entries[window] = this.addWindow(samples.start[window], samples.end[window]);
      this.windowOfRow[this.rows] = entries[window];
      this.values[this.rows++] = value;
      if (!hasTotal) continue;
      if (origins[index] === 0 && value >= 0 && value <= Number.MAX_SAFE_INTEGER) this.addSmallTotal(Math.round(value));
      else this.addTotal(samples.total(window, index) ?? -1n);
    }
    const added = this.rows - rowsBefore;
    if (added === 0) return window;
    for (let column = 0; column < cells.length; column++) runs.texts[column].add(cells[column], added);
    runs.simulated.add(Number(table.simulated), added);
    runs.flags.add(table.simulated);
    if (!hasTotal) runs.hasTotal.add(0, added);
    return window;
  }

  /** In the order of `COLUMNS`. The group is then empty. */
  take(): Chunk[] {
    const { rows, windows, runs } = this;
    const [time, start, end] = [
      this.time.subarray(0, windows),
      this.start.subarray(0, windows),
      this.end.subarray(0, windows),
    ];
    const [values, totals] = [this.values.subarray(0, rows), this.totals.subarray(0, this.totalCount)];
    const data = packIndexes(this.windowOfRow, rows);
    const byWindow = (entries: ArrayBufferView, statistics: Chunk['statistics']): Chunk => ({
      encoding: 'RLE_DICTIONARY',
      dictionary: { ...compress(entries), count: windows },
      data,
      statistics,
    });
    this.rows = this.windows = this.totalCount = 0;
    this.runs = emptyRuns();
    this.entries.fill(-1);
    return [
      byWindow(time, integerStatistics(time)),
      byWindow(start, doubleStatistics(start)),
      byWindow(end, doubleStatistics(end)),
      ...runs.texts.map((column) => column.finish()),
      {
        ...flagChunk(runs.simulated),
        statistics: { min_value: !runs.flags.has(false), max_value: runs.flags.has(true), null_count: 0n },
      },
      { encoding: 'PLAIN', data: compress(values), statistics: doubleStatistics(values) },
      {
        encoding: 'PLAIN',
        data: compress(totals),
        presence: runs.hasTotal,
        statistics: integerStatistics(totals, rows - totals.length),
      },
    ];
  }

  private addWindow(start: number, end: number): number {
    this.time[this.windows] = BigInt(Math.round(end)) + this.wallClockOffset;
    this.start[this.windows] = (start - this.began) / SECOND;
    this.end[this.windows] = (end - this.began) / SECOND;
    return this.windows++;
  }

  /** Nearly all are such, and need no BigInt. */
  private addSmallTotal(total: number): void {
    this.totalHalves[this.totalCount * 2] = total >>> 0;
    this.totalHalves[this.totalCount++ * 2 + 1] = Math.floor(total / TWO_32);
    this.runs.hasTotal.add(1, 1);
  }

  private addTotal(total: bigint): void {
    const fits = total >= 0n && total <= MAX_TOTAL;
    if (fits) this.totals[this.totalCount++] = total;
    this.runs.hasTotal.add(Number(fits), 1);
  }
}

export default async function* parquet(excerpt: Excerpt): AsyncGenerator<Uint8Array> {
  const file = new ParquetFile(COLUMNS);
  const group = new RowGroup(excerpt.recording.start);
  for await (const batch of samplesOf(excerpt)) {
    for (const samples of batch.samples) {
      group.begin(samples, batch.wallClockOffset);
      // Series by series, because runs of equal cells take almost no space.
      for (const [index, about] of aboutSeries(samples.table).entries()) {
        for (let window = 0; window < samples.count;) {
          window = group.add(samples, index, window, about);
          if (group.isFull) yield file.addGroup(group.rows, group.take());
        }
      }
    }
  }
  if (group.rows > 0) yield file.addGroup(group.rows, group.take());
  yield file.finish(`lanescope version ${packageVersion()}`);
}
