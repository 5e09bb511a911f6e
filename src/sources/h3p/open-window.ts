/** A window has a rate only if its observed time is known to within this share. */
const TOLERANCE = 0.04;

/** The ticks that are being joined into one window, and how well their time is known. Times are nanoseconds. */
export class OpenWindow {
  end: number;
  /** For how long the counters ran. */
  observed = 0;
  /** Set if what the chip counted says nothing of the rest of the window. */
  isPartial = false;
  private heldUp = 0;
  private jitterSquares = 0;

  constructor(readonly start: number) {
    this.end = start;
  }

  get span(): number {
    return this.end - this.start;
  }

  get isSure(): boolean {
    return !this.isPartial && this.observed > 0 && this.observedNeeded() <= this.observed;
  }

  /** From what was counted to what crossed in the whole window. Unless it is sure, the least that this can be. */
  get scale(): number {
    if (this.isPartial || this.observed === 0) return 1;
    return Math.max(this.span / (this.observed + (this.isSure ? 0 : this.observedNeeded() * TOLERANCE)), 1);
  }

  /** The time whose traffic the totals lack. */
  get uncovered(): number {
    return this.isSure ? 0 : Math.max(this.span - this.observed * this.scale, 0);
  }

  /** The observed time that would make it sure, with a further tick's errors if they are given. */
  observedNeeded(heldUp = 0, jitter = 0): number {
    return (this.heldUp + heldUp + Math.sqrt(this.jitterSquares + jitter ** 2)) / TOLERANCE;
  }

  add(observed: number, heldUp: number, jitter: number): void {
    this.observed += observed;
    this.heldUp += heldUp;
    this.jitterSquares += jitter ** 2;
  }
}
