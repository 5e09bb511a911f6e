import type { Samples } from '../../src/model/samples.js';
import type { Timeline } from '../../src/native/timeline.js';

/** The series of a table that make the rows of one group, and the factor for each. */
export interface Columns {
  readonly series: readonly number[];
  readonly scales: readonly number[];
}

/**
 * Sets `moves` for each of these series: 0 if it has one value throughout, with no time missing between the windows.
 * It goes through memory in order, which also fetches a large table several times faster than drawing it would.
 */
export function findMoves({ offsets, origins, start, end }: Samples, series: Int32Array, moves: Uint8Array): void {
  moves.fill(0);
  for (let window = 1, at = origins.length; window < end.length; window++, at += origins.length) {
    if (start[window] !== end[window - 1]) return void moves.fill(1);
    for (let each = 0; each < series.length; each++) {
      const index = series[each];
      if (offsets[at + index] !== offsets[index]) moves[index] = 1;
    }
  }
}

/**
 * Turns windows into the samples of a table's groups. The viewer draws a sample back to the one before it, so a window is
 * stamped with its end, and time that was not measured gets a sample of its own, of NaN.
 */
export class SampleBuffer {
  private groupsAndCounts = new Uint32Array(0);
  private times = new Float64Array(0);
  private values = new Float64Array(0);
  private groupCount = 0;
  private timeCount = 0;
  private valueCount = 0;

  constructor(private readonly recordingSince: number) {}

  /** Empties it, and makes room for these samples in this many groups. */
  reset({ count, origins }: Samples, groups: number): void {
    const most = count * 2 + 1;
    if (this.groupsAndCounts.length < groups * 2) this.groupsAndCounts = new Uint32Array(groups * 2);
    if (this.times.length < most * groups) this.times = new Float64Array(most * groups * 2);
    if (this.values.length < most * origins.length) this.values = new Float64Array(most * origins.length * 2);
    this.groupCount = this.timeCount = this.valueCount = 0;
  }

  /** Adds one group's samples and moves its `lastEnd` on. False if there are none. `asOne` joins all the windows. */
  add(samples: Samples, { series, scales }: Columns, group: { id: number; lastEnd: number }, asOne: boolean): boolean {
    const { start, end, offsets, origins } = samples;
    const { times, values, recordingSince } = this;
    const rows = series.length;
    let { timeCount, valueCount } = this;
    let { lastEnd } = group;
    for (let window = asOne ? end.length - 1 : 0; window < end.length; window++) {
      const from = start[asOne ? 0 : window];
      const to = end[window];
      // A window of no length can begin a row, but in the middle of one it would be drawn over the hole before it.
      if (to <= lastEnd || (from === to && lastEnd > -Infinity)) continue;
      if (from > lastEnd && from < to) {
        values.fill(NaN, valueCount, (valueCount += rows));
        times[timeCount++] = from;
      }
      const first = window * origins.length;
      for (let row = 0; row < rows; row++) {
        const index = series[row];
        values[valueCount++] = (offsets[first + index] + origins[index]) * scales[row];
      }
      // The window in which the profile began is split there, or it would have no sample to be drawn back to.
      if (from < recordingSince && lastEnd < recordingSince && recordingSince < to) {
        values.copyWithin(valueCount, valueCount - rows, valueCount);
        valueCount += rows;
        times[timeCount++] = recordingSince;
      }
      times[timeCount++] = lastEnd = to;
    }
    if (timeCount === this.timeCount) return false;
    this.groupsAndCounts[this.groupCount * 2] = group.id;
    this.groupsAndCounts[this.groupCount++ * 2 + 1] = timeCount - this.timeCount;
    this.timeCount = timeCount;
    this.valueCount = valueCount;
    group.lastEnd = lastEnd;
    return true;
  }

  submitTo(timeline: Timeline): void {
    if (this.groupCount > 0)
      timeline.submit(this.groupsAndCounts.subarray(0, this.groupCount * 2), this.times, this.values);
  }
}
