import type { Samples } from '../../model/samples.js';
import type { Extremes } from './survey.js';

const MAX_BUCKETS = 8000;
/** Buckets of all lines together. It bounds memory and the page's size. */
const MAX_CELLS = 1_000_000;
/** Windows do not fall on bucket edges, so a few buckets to a window keep its shape. */
const BUCKETS_PER_WINDOW = 4;

/** Divides time evenly, and keeps each line's highest, mean and lowest value in each part. No peak is lost. */
export class Buckets {
  readonly count: number;
  /** Nanoseconds. */
  readonly width: number;
  private readonly numbers: ReadonlyMap<string, number>;
  private readonly high: Float32Array;
  private readonly low: Float32Array;
  private readonly sum: Float64Array;
  private readonly weight: Float64Array;

  constructor(
    private readonly lines: readonly Extremes[],
    private readonly start: number,
    private readonly end: number,
  ) {
    const shortest = Math.min(...lines.map(({ table }) => table.interval));
    const useful = Math.ceil(((end - start) / Math.max(shortest, 1)) * BUCKETS_PER_WINDOW);
    this.count = Math.max(Math.min(useful, MAX_BUCKETS, Math.floor(MAX_CELLS / lines.length)), 1);
    this.width = Math.max(end - start, 1) / this.count;
    this.numbers = new Map(lines.map(({ series }, line) => [series.key, line]));
    const cells = lines.length * this.count;
    this.high = new Float32Array(cells).fill(-Infinity);
    this.low = new Float32Array(cells).fill(Infinity);
    this.sum = new Float64Array(cells);
    this.weight = new Float64Array(cells);
  }

  add(samples: Samples): void {
    samples.table.series.forEach(({ key }, index) => {
      const line = this.numbers.get(key);
      if (line !== undefined) this.addSeries(samples, index, line);
    });
  }

  /** The highest values, the means, then the lowest; each line after line. NaN where nothing was measured. */
  pack(): Float32Array {
    const { high, low, sum, weight } = this;
    const packed = new Float32Array(high.length * 3).fill(NaN);
    weight.forEach((time, cell) => {
      if (high[cell] < low[cell]) return;
      packed[cell] = high[cell];
      packed[cell + high.length] = time > 0 ? sum[cell] / time : high[cell];
      packed[cell + high.length * 2] = low[cell];
    });
    return packed;
  }

  private addSeries(samples: Samples, index: number, line: number): void {
    const { high, low, sum, weight, count, width } = this;
    const { series, first } = this.lines[line];
    const base = series.field.kind === 'counter' ? first : 0;
    for (let window = 0; window < samples.count; window++) {
      const measured = samples.value(window, index);
      if (measured === undefined || samples.end[window] > this.end) continue;
      const value = measured - base;
      const from = Math.max((samples.start[window] - this.start) / width, 0);
      const to = Math.max((samples.end[window] - this.start) / width, 0);
      let bucket = Math.min(Math.floor(from), count - 1);
      do {
        const cell = line * count + bucket;
        const share = Math.min(to, bucket + 1) - Math.max(from, bucket);
        if (value > high[cell]) high[cell] = value;
        if (value < low[cell]) low[cell] = value;
        sum[cell] += value * share;
        weight[cell] += share;
      } while (++bucket < to && bucket < count);
    }
  }
}
