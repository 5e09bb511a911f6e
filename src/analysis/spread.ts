const MAX_KEPT = 512;

/** One figure over the instances of a range. Plain data. */
export interface Spread {
  readonly count: number;
  readonly mean: number;
  /** The standard deviation. */
  readonly deviation: number;
  readonly median: number;
  /** A deviation that a few stray instances do not move: 1.48 times the median distance from the median. */
  readonly robustDeviation: number;
}

function medianOf(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Gathers a Spread in bounded memory: the medians come from an even sample of the values. */
export class SpreadSum {
  private count = 0;
  private mean = 0;
  private squares = 0;
  private kept: number[] = [];
  private stride = 1;

  add(value: number): void {
    if (this.count++ % this.stride === 0 && this.kept.push(value) > MAX_KEPT) {
      // An odd stride, so that instances which alternate are both kept.
      this.kept = this.kept.filter((_, index) => index % 3 === 0);
      this.stride *= 3;
    }
    const step = value - this.mean;
    this.mean += step / this.count;
    this.squares += step * (value - this.mean);
  }

  get spread(): Spread {
    const { count, mean, kept } = this;
    const median = medianOf(kept) || 0;
    const robustDeviation = 1.4826 * medianOf(kept.map((value) => Math.abs(value - median))) || 0;
    return { count, mean, deviation: Math.sqrt(this.squares / (count - 1)) || 0, median, robustDeviation };
  }
}

/** The spread of all these instances together. Its medians are only means of theirs. */
export function poolSpreads(spreads: readonly Spread[]): Spread {
  const count = spreads.reduce((sum, each) => sum + each.count, 0);
  const meanOf = (of: (each: Spread) => number): number =>
    spreads.reduce((sum, each) => sum + of(each) * each.count, 0) / count || 0;
  const mean = meanOf((each) => each.mean);
  const deviation = Math.sqrt(meanOf((each) => each.deviation ** 2 + (each.mean - mean) ** 2));
  return {
    count,
    mean,
    deviation,
    median: meanOf((each) => each.median),
    robustDeviation: meanOf((each) => each.robustDeviation),
  };
}
