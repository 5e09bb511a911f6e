import type { Samples } from '../../src/model/samples.js';
import type { Series } from '../../src/model/table.js';

/** Upper bounds of the utilization histogram's buckets. One more bucket follows, without a bound. */
export const UTILIZATION_BOUNDS: readonly number[] = [0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 1];

/** The present state of one series. Times are nanoseconds on the monotonic clock. */
export class Point {
  /** The latest window's value, or a histogram's sum. Undefined while there is nothing true to say. */
  value: number | undefined;
  /** A counter's total, once `value` is too large to hold it exactly. */
  exact: bigint | undefined;
  time = NaN;
  /** What it had counted at `firstTime`, when it was first seen. */
  firstValue = 0;
  firstTime = NaN;
  /** For a histogram: the windows in each bucket. */
  readonly counts: number[] | undefined;
  /** The number of live tables that have this series. */
  holders = 0;

  constructor(
    readonly series: Series,
    readonly simulated: boolean,
    private readonly family: { version: number },
  ) {
    if (series.field.role === 'utilization') this.counts = [0, ...UTILIZATION_BOUNDS.map(() => 0)];
    if (series.field.kind === 'info') this.value = 1;
  }

  update(samples: Samples, index: number): void {
    const last = samples.count - 1;
    this.time = samples.end[last];
    if (this.counts || Number.isNaN(this.firstTime)) this.visitWindows(samples, index);
    const value = this.counts ? this.value : samples.value(last, index);
    if (value !== this.value || this.counts || this.exact !== undefined) this.family.version++;
    if (this.counts) return;
    this.value = value;
    const isHuge = (this.value ?? 0) > Number.MAX_SAFE_INTEGER && this.series.field.kind === 'counter';
    this.exact = isHuge ? samples.total(last, index) : undefined;
  }

  private visitWindows(samples: Samples, index: number): void {
    const { counts } = this;
    for (let window = 0; window < samples.count; window++) {
      const value = samples.value(window, index);
      if (value === undefined) continue;
      if (!counts) {
        this.firstValue = value;
        this.firstTime = samples.end[window];
        return;
      }
      if (this.value === undefined) this.firstTime = samples.start[window];
      let bucket = 0;
      while (bucket < UTILIZATION_BOUNDS.length && value > UTILIZATION_BOUNDS[bucket]) bucket++;
      counts[bucket]++;
      this.value = (this.value ?? 0) + value;
    }
  }
}
