import { entryOf } from '../support/collections.js';
import { formatDuration, MILLISECOND, SECOND } from '../support/time.js';
import type { Counter } from './counter.js';

/** What is known beforehand of a driver that may refresh its counters less often than we read them. */
export interface RefreshHint {
  /** Its usual period. */
  readonly period?: number;
}

/** Until a second step tells. */
const ASSUMED_PERIOD = SECOND;
const MAX_PERIOD = 30 * SECOND;
/** A longer silence, in periods, is an idle link and not a late refresh. */
const MAX_LATENESS = 2.5;
const GAPS_KEPT = 5;
/** What regular steps must be like to count as refreshes. Less could be a heartbeat. */
const MIN_REGULAR = { gaps: 3, period: 200 * MILLISECOND, bytes: 1e6, likeness: 0.8 };

/**
 * Learns how often a driver refreshes a device's counters.
 * Bursts of real traffic look much the same, so it takes proof: a step, after none, that is too large for its window.
 * Regular steps alone will do only with a hint. A counter that rises on two ticks in a row is fresh again.
 */
export class RefreshPeriod {
  /** 0 while the counters are as fresh as our reads. */
  period = 0;
  private gaps: number[] = [];
  private lastStep = -Infinity;
  /** A bit for each counter that rose on the last tick. */
  private lastRisen = 0;
  private isTold = false;

  constructor(
    private readonly interval: number,
    private readonly hint?: RefreshHint,
  ) {
    this.adopt(hint?.period ?? 0);
  }

  /** The period, to two digits. */
  get resolution(): number {
    return this.period && Number(this.period.toPrecision(2));
  }

  /** What to tell the user, once, when the steps themselves have shown the period. */
  news(hasRates: boolean): string | undefined {
    if (this.isTold || this.period === 0 || this.gaps.length < 2) return undefined;
    this.isTold = true;
    const effect = hasRates ? 'its rates are means over that time' : 'it has totals but no rates';
    return `its driver refreshes the counters every ${formatDuration(this.resolution)}, so ${effect}`;
  }

  isIdle(time: number): boolean {
    return time - this.lastStep > MAX_LATENESS * this.period;
  }

  /** Call on each tick, when the device's traffic counters have taken their readings. It covers at most `length`. */
  observe(time: number, length: number, counters: readonly Counter[]): void {
    let risen = 0;
    for (let index = 0; index < counters.length; index++) if (counters[index].increase > 0) risen |= 1 << index;
    const before = this.lastRisen;
    this.lastRisen = risen;
    if ((risen & before) !== 0) {
      this.period = this.gaps.length = 0;
      this.lastStep = -Infinity;
    }
    // A refresh that falls between our reads of two counters shows on two ticks.
    if (risen === 0 || before !== 0) return;

    const gap = time - this.lastStep;
    const isAssumed = this.gaps.length === 0 && this.period !== this.hint?.period;
    const wasIdle = this.isIdle(time);
    this.lastStep = time;
    const timeNeeded = Math.max(...counters.map((each) => each.timeToCarry(each.increase) || 0));
    const bytes = Math.max(...counters.map(({ increase }) => increase || 0));
    // After an idle time, a step may hold no more than one period's traffic.
    const isProof = timeNeeded > 1.5 * Math.max(length, this.period);
    if (this.period === 0 && isProof) {
      this.gaps = [];
      this.adopt(Math.max(ASSUMED_PERIOD, timeNeeded, 2 * this.interval));
    } else if (this.period === 0) {
      if (!this.hint) return;
      this.gaps = bytes < MIN_REGULAR.bytes ? [] : [...this.gaps, gap].slice(-MIN_REGULAR.gaps);
      if (this.isRegular()) this.adopt(this.medianGap());
    } else if (gap <= MAX_PERIOD && (isProof || !wasIdle || isAssumed)) {
      this.gaps = isProof ? [gap] : [...this.gaps, gap].slice(-GAPS_KEPT);
      this.adopt(this.medianGap());
    }
  }

  private isRegular(): boolean {
    const [least, most] = [Math.min(...this.gaps), Math.max(...this.gaps)];
    const isAlike = least >= most * MIN_REGULAR.likeness && least >= MIN_REGULAR.period && most <= MAX_PERIOD;
    return this.gaps.length === MIN_REGULAR.gaps && isAlike;
  }

  private medianGap(): number {
    return this.gaps.toSorted((a, b) => a - b)[(this.gaps.length - 1) >> 1];
  }

  private adopt(period: number): void {
    this.period = period > 1.5 * this.interval ? period : 0;
  }
}

const known = new WeakMap<Counter, RefreshPeriod>();

/** What is known of the refreshes of a device's traffic counters. Like them, it outlives tables and feeds. */
export function refreshPeriodOf(traffic: readonly Counter[], interval: number, hint?: RefreshHint): RefreshPeriod {
  if (traffic.length === 0) return new RefreshPeriod(interval);
  return entryOf(known, traffic[0], () => new RefreshPeriod(interval, hint));
}
