import { SECOND } from '../support/time.js';

/** The tick for a register that must be read at least every `maxTick`: a whole fraction of the interval. */
export function tickFor(interval: number, maxTick: number): number {
  return Math.round(interval / Math.ceil(interval / maxTick));
}

/** Chooses the ticks that end a window, when ticks come more often than windows are wanted. */
export class WindowGrid {
  private due = NaN;

  constructor(private readonly interval: number) {}

  /** Whether the tick that ended at `time` is the nearest to the next window's end. The first always is. */
  closes(time: number, tick: number): boolean {
    const reach = time + tick / 2;
    if (tick >= this.interval || Number.isNaN(this.due)) this.due = time + this.interval;
    else if (reach < this.due) return false;
    else this.due += this.interval * (Math.floor((reach - this.due) / this.interval) + 1);
    return true;
  }
}

/** Paces what Lanescope says of itself. Batches jitter, so most of a second is enough. */
export function isHealthDue(time: number, lastTime: number): boolean {
  return !(time - lastTime < 0.9 * SECOND);
}
