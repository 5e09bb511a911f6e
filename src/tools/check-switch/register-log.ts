/** `reading` has reads of the error registers alone. `starting` has a Start before each of them. */
export type Phase = 'reading' | 'starting';

/** How one error register moved from each read to the next. */
export class RegisterLog {
  first = NaN;
  last = NaN;
  /** Steps from a value above zero to no less. A zero that stays says nothing of what clears it. */
  readonly kept: Record<Phase, number> = { reading: 0, starting: 0 };
  readonly falls: Record<Phase, number> = { reading: 0, starting: 0 };
  wraps = 0;
  /** For how many of the latest reads it has had its highest value. */
  readsAtTop = 0;
  private largestRise = 0;
  private mayHaveBeenReset = true;

  constructor(private readonly bits: number) {}

  /** The chip was away, so the next step says nothing of reads or of Start. */
  interrupt(): void {
    this.mayHaveBeenReset = true;
  }

  add(value: number, phase: Phase): void {
    const range = 2 ** this.bits;
    const step = value - this.last;
    if (this.mayHaveBeenReset) {
      if (Number.isNaN(this.first)) this.first = value;
      this.mayHaveBeenReset = false;
    } else if (step >= 0) {
      if (this.last > 0) this.kept[phase]++;
      this.largestRise = Math.max(this.largestRise, step);
    } else if (step + range < Math.min(4 * this.largestRise + 1, range / 2)) {
      // Going round took no more errors than the register has been gaining.
      this.wraps++;
    } else {
      this.falls[phase]++;
    }
    this.readsAtTop = value === range - 1 ? this.readsAtTop + 1 : 0;
    this.last = value;
  }
}
