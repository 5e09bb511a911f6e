import type { FabricEvent } from '../model/batch.js';
import { PackedSamples, type Samples } from '../model/samples.js';
import type { Table } from '../model/table.js';
import { now, SECOND } from '../support/time.js';
import type { Total } from './counter.js';
import type { EventDetails, SourceOutput } from './source-output.js';

/** Bounds what piles up while nobody takes batches. */
const MAX_WAITING_VALUES = 2 ** 22;

function grown(array: Float64Array, length: number): Float64Array {
  const larger = new Float64Array(length);
  larger.set(array);
  return larger;
}

/**
 * Where a feed writes one table's windows, until the session takes them.
 * It keeps windows in order, drops values that are out of range, and knows whether the device answers.
 */
export class TableWriter {
  /** Undefined until the first read has ended. */
  up: boolean | undefined;
  lastSuccess: number | undefined;
  ended = false;

  private lastHeard = now();
  private lastEnd = -Infinity;
  private count = 0;
  private row = 0;
  private start: Float64Array = new Float64Array(1);
  private end: Float64Array = new Float64Array(1);
  private offsets: Float64Array;
  private readonly origins: Float64Array;
  private readonly min: Float64Array;
  private readonly max: Float64Array;

  constructor(
    readonly table: Table,
    private readonly output: SourceOutput,
  ) {
    const { series } = table;
    this.offsets = new Float64Array(series.length);
    this.origins = new Float64Array(series.length).fill(NaN);
    this.min = Float64Array.from(series, ({ field }) => field.range?.[0] ?? 0);
    this.max = Float64Array.from(series, ({ field }) => field.range?.[1] ?? Number.MAX_VALUE);
  }

  /** Adds a window whose values are all missing, for `set` and `setTotal` to fill. */
  openWindow(start: number, end: number): void {
    const width = this.origins.length;
    if (this.count * (width + 2) > MAX_WAITING_VALUES) {
      this.output.costs.droppedFrames += this.count;
      this.count = 0;
    }
    if (this.count === this.end.length) {
      this.start = grown(this.start, this.count * 2);
      this.end = grown(this.end, this.count * 2);
      this.offsets = grown(this.offsets, this.count * 2 * width);
    }
    this.start[this.count] = Math.max(start, this.lastEnd);
    this.end[this.count] = this.lastEnd = Math.max(end, this.start[this.count]);
    this.row = this.count++ * width;
    this.offsets.fill(NaN, this.row, this.row + width);
  }

  /** Sets a gauge in the open window. NaN leaves it missing. */
  set(series: number, value: number): void {
    if (value >= this.min[series] && value <= this.max[series]) this.offsets[this.row + series] = value;
    else if (!Number.isNaN(value)) this.output.costs.droppedValues++;
  }

  setTotal(series: number, total: Total): void {
    if (Number.isNaN(this.origins[series])) this.origins[series] = total.origin;
    this.offsets[this.row + series] = total.origin - this.origins[series] + total.offset;
  }

  /** The device answered. */
  succeed(time: number): void {
    this.up = true;
    this.lastSuccess = this.lastHeard = time;
    this.output.deviceAnswered(this, time);
  }

  /** The device did not answer. Its values end here, with one window in which all are missing. */
  fail(time: number, reason: string): void {
    if (this.up === false) return;
    if (this.lastEnd > -Infinity) this.openWindow(this.lastEnd, this.lastEnd);
    this.up = false;
    this.output.deviceFailed(this, time, reason);
  }

  /** When the device last answered, if at `time` that is too long ago for a reader with this tick. */
  silentSince(time: number, tick: number): number | undefined {
    return time - this.lastHeard > SECOND + 2 * tick ? this.lastHeard : undefined;
  }

  /** Fails the writer if its reader is stuck. */
  checkStall(time: number, tick = this.table.interval): void {
    const since = this.silentSince(time, tick);
    if (since !== undefined) this.fail(since, 'a read has not returned');
  }

  report(kind: FabricEvent['kind'], time: number, message: string, details?: EventDetails): void {
    this.output.report(kind, message, time, this.table, details);
  }

  /** The windows written since the last call. */
  take(): Samples | undefined {
    if (this.count === 0) return undefined;
    const samples = new PackedSamples(
      this.table,
      this.start.slice(0, this.count),
      this.end.slice(0, this.count),
      this.offsets.slice(0, this.count * this.origins.length),
      this.origins.map((origin) => origin || 0),
    );
    this.count = 0;
    this.origins.fill(NaN);
    return samples;
  }
}
