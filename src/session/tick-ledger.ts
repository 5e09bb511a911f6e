import type { Frames } from '../native/frames.js';
import type { Costs } from './outlet.js';

/** Adds what the frames of one sampler say about its ticks to a source's costs. */
export class TickLedger {
  private sequence = NaN;
  private missed = NaN;

  constructor(private readonly costs: Costs) {}

  record(frames: Frames): void {
    const { costs } = this;
    while (frames.next()) {
      costs.reads++;
      costs.readTime += frames.readTime;
      if (frames.sequence > this.sequence) {
        costs.droppedFrames += frames.sequence - this.sequence - 1;
        costs.missedTicks += Math.max(frames.missed - this.missed, 0);
      }
      this.sequence = frames.sequence;
      this.missed = frames.missed;
    }
  }
}
