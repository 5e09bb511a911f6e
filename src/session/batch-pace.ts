import { frameBytesPerSecond } from '../native/sampler.js';
import { MILLISECOND, now, SECOND } from '../support/time.js';

const USUAL_INTERVAL = 200 * MILLISECOND;
/** Well within the time that a ring holds, and short of a pause that could hide a hold-up. */
const RELAXED_INTERVAL = 0.92 * SECOND;
/** Bytes of frames a second. With more, a batch's own cost no longer matters, but its size does, and a ring might fill. */
const MAX_RELAXED_FLOW = 500_000;
/** A timer may ring this early. */
const TIMER_SLACK = 2 * MILLISECOND;

/** Decides when a session takes its next batch. On a quiet server, taking one costs more than all that is in it. */
export class BatchPace {
  private interval = USUAL_INTERVAL;
  private last = now();
  private wantedBy = Infinity;
  private timer: NodeJS.Timeout | undefined;
  private resume: (() => void) | undefined;

  private mayRelax = false;

  /** If these sinks all say when they want a batch, others come seldom, unless there is much in them. */
  relaxFor(sinks: readonly { readonly asksForBatches?: boolean }[]): void {
    this.mayRelax = sinks.every(({ asksForBatches }) => asksForBatches);
  }

  /** The next batch comes at this time at the latest, but never sooner after the last than is usual. */
  wantBy(time: number): void {
    if (time >= this.wantedBy) return;
    this.wantedBy = time;
    if (this.resume) this.setTimer();
  }

  /**
   * A batch is being taken. Gives the moment as of which a silent reader can be blamed, if there is one. After a long
   * pause that is the batch before: the whole process may have been held up since, and its readers with it.
   */
  noteBatch(time: number): number | undefined {
    const pause = time - this.last;
    const asOf = pause < SECOND ? time : pause < this.interval + 0.8 * SECOND ? this.last : undefined;
    this.last = time;
    this.wantedBy = Infinity;
    this.interval = this.mayRelax && frameBytesPerSecond() <= MAX_RELAXED_FLOW ? RELAXED_INTERVAL : USUAL_INTERVAL;
    return asOf;
  }

  /** Settles when the next batch is due, or on `interrupt`. */
  untilDue(): Promise<void> {
    return new Promise((resolve) => {
      this.resume = resolve;
      this.setTimer();
    });
  }

  readonly interrupt = (): void => {
    clearTimeout(this.timer);
    this.resume?.();
    this.resume = undefined;
  };

  private setTimer(): void {
    const wanted = Math.max(this.wantedBy + TIMER_SLACK, this.last + USUAL_INTERVAL);
    clearTimeout(this.timer);
    this.timer = setTimeout(
      this.interrupt,
      Math.max(Math.min(wanted, this.last + this.interval) - now(), 0) / MILLISECOND,
    );
  }
}
