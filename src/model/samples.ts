import type { Table } from './table.js';

/**
 * Consecutive sampling windows of one table. `series` arguments index `table.series`.
 *
 * Windows are in order and never overlap, also from batch to batch. Time between two windows was not measured.
 * A rate is the mean over its window; any other value is as of the window's end.
 */
export interface Samples {
  readonly table: Table;
  /** The number of windows: at least one. */
  readonly count: number;
  /** Nanoseconds on the monotonic clock, for each window. */
  readonly start: Float64Array;
  readonly end: Float64Array;
  /** Undefined where it was not measured. For a counter, its running total. */
  value(window: number, series: number): number | undefined;
  /** A counter's running total as an integer, exact beyond 2^53. */
  total(window: number, series: number): bigint | undefined;

  /** @internal Window after window, a value per series, less its origin. NaN where it was not measured. */
  readonly offsets: Float64Array;
  /** @internal Per series: 0, except for counters too large for a double to count in ones. */
  readonly origins: Float64Array;
  /** @internal Lets later samples have its memory. Only for one who knows that nobody has kept it. */
  readonly release?: () => void;
}

export class PackedSamples implements Samples {
  readonly count: number;
  private readonly width: number;
  /** Hidden, so that samples can be cloned. */
  readonly #release: (() => void) | undefined;

  constructor(
    readonly table: Table,
    readonly start: Float64Array,
    readonly end: Float64Array,
    readonly offsets: Float64Array,
    readonly origins: Float64Array,
    release?: () => void,
  ) {
    this.#release = release;
    this.count = end.length;
    this.width = table.series.length;
  }

  get release(): (() => void) | undefined {
    return this.#release;
  }

  value(window: number, series: number): number | undefined {
    const value = this.offsets[window * this.width + series] + this.origins[series];
    return Number.isNaN(value) ? undefined : value;
  }

  total(window: number, series: number): bigint | undefined {
    if (this.value(window, series) === undefined) return undefined;
    return BigInt(this.origins[series]) + BigInt(Math.round(this.offsets[window * this.width + series]));
  }
}

/** The same samples, in memory that will not be released. */
export function kept(samples: Samples): Samples {
  const { table, start, end, offsets, origins, release } = samples;
  return release ? new PackedSamples(table, start.slice(), end.slice(), offsets.slice(), origins) : samples;
}

/** Windows `first` to `last` of some series, as samples of `table`, which lists just those. */
export function pick(all: Samples, table: Table, indexes: readonly number[], first = 0, last = all.count - 1): Samples {
  const { start, end, count, offsets, origins } = all;
  if (table === all.table && last - first + 1 === count) return all;
  const picked = new Float64Array((last - first + 1) * indexes.length);
  let at = 0;
  for (let window = first; window <= last; window++) {
    for (const index of indexes) picked[at++] = offsets[window * origins.length + index];
  }
  const own = Float64Array.from(indexes, (index) => origins[index]);
  return new PackedSamples(table, start.subarray(first, last + 1), end.subarray(first, last + 1), picked, own);
}
