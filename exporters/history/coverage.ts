import type { Batch } from '../../src/model/batch.js';
import { MILLISECOND, SECOND } from '../../src/support/time.js';

/** Seconds since 1970 are not exact in nanoseconds, so they are rounded as milliseconds. */
const wholeSeconds = (time: number, round: (seconds: number) => number): number =>
  round(time / SECOND) * 1000 * MILLISECOND;

/** The whole seconds of the wall clock within which some batches' windows end and their events happen. */
export class Coverage {
  private first = Infinity;
  private last = -Infinity;

  /** What it gives while it has no batch. */
  constructor(private readonly fallback = NaN) {}

  get start(): number {
    return this.first < Infinity ? wholeSeconds(this.first, Math.floor) : this.fallback;
  }

  get end(): number {
    return this.first < Infinity ? wholeSeconds(this.last, Math.ceil) : this.fallback;
  }

  add({ time, wallClockOffset, samples, events, ranges = [] }: Batch): this {
    let first = time;
    for (const { end } of samples) first = Math.min(first, end[0]);
    for (const event of events) first = Math.min(first, event.time);
    for (const { end } of ranges) first = Math.min(first, end);
    this.first = Math.min(this.first, first + wallClockOffset);
    this.last = Math.max(this.last, time + wallClockOffset);
    return this;
  }
}
