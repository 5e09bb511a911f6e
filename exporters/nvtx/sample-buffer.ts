import type { Samples } from '../../src/model/samples.js';

/** The series of a table that make the rows of one group, and the factor for each. */
export interface Columns {
  readonly series: Int32Array;
  readonly scales: Float64Array;
}

/** Per series: 0 if it has one value throughout and no time is missing between the windows, otherwise 1. */
export function findChanges({ offsets, origins, start, end }: Samples): Uint8Array {
  const width = origins.length;
  const changes = new Uint8Array(width);
  for (let window = 1; window < end.length; window++) {
    if (start[window] !== end[window - 1]) return changes.fill(1);
    for (let series = 0, at = window * width; series < width; series++, at++) {
      if (offsets[at] !== offsets[series]) changes[series] = 1;
    }
  }
  return changes;
}

/**
 * Turns windows into the samples of one group. The viewer draws a sample back to the one before it, so a window is
 * stamped with its end, and time that was not measured gets a sample of its own, of NaN.
 */
export class SampleBuffer {
  times = new Float64Array(0);
  values = new Float64Array(0);

  constructor(private readonly recordingSince: number) {}

  /** Returns the number of samples. `lastEnd` is the time of the group's last; `asOne` joins all the windows. */
  fill(samples: Samples, { series, scales }: Columns, lastEnd: number, asOne: boolean): number {
    const { start, end, offsets, origins } = samples;
    const rows = series.length;
    const most = end.length * 2 + 1;
    if (this.times.length < most) this.times = new Float64Array(most * 2);
    if (this.values.length < most * rows) this.values = new Float64Array(most * rows * 2);
    const { times, values, recordingSince } = this;
    let count = 0;
    for (let window = asOne ? end.length - 1 : 0; window < end.length; window++) {
      const from = start[asOne ? 0 : window];
      const to = end[window];
      if (to <= lastEnd) continue;
      if (from > lastEnd) {
        // A window of no length can begin a row, but in the middle of one it would be drawn over the hole before it.
        if (from === to && lastEnd > -Infinity) continue;
        if (from < to) {
          values.fill(NaN, count * rows, (count + 1) * rows);
          times[count++] = from;
        }
      }
      const first = window * origins.length;
      for (let row = 0, at = count * rows; row < rows; row++, at++) {
        const index = series[row];
        values[at] = (offsets[first + index] + origins[index]) * scales[row];
      }
      // The window in which the profile began is split there, or it would have no sample to be drawn back to.
      if (from < recordingSince && lastEnd < recordingSince && recordingSince < to) {
        values.copyWithin((count + 1) * rows, count * rows, (count + 1) * rows);
        times[count++] = recordingSince;
      }
      times[count++] = lastEnd = to;
    }
    return count;
  }
}
