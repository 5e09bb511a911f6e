import { entryOf } from '../support/collections.js';
import { MILLISECOND, SECOND } from '../support/time.js';

const TWO_32 = 2 ** 32;
/** Below this, a double still counts in ones after any one increase. */
const EXACT = 2 ** 52;

/** Neither a link's stated speed nor the time of a read is exact. */
const CLOCK_MARGIN = 1.1;
const MAX_UTILIZATION = 1.05;
/** Any reading may be this stale, and one that has stood still up to this much more. */
const MIN_SLACK = 3 * SECOND;
const MAX_STALE_TIME = 30 * SECOND;
/** A register that counts on from a fall for this long was reset. */
const SETTLING_TIME = 2 * SECOND;
/** A driver answers 0 while it resets its device. */
const MAX_BLINK_TIME = 60 * SECOND;
const MAX_DEPARTURES = 4;
const MAX_WRAP_STEP = 2 ** 40;
/** So many steps in a row, over so long, that are each too fast for a stated capacity refute it. */
const MIN_OUTRUNS = 8;
const MIN_OUTRUN_TIME = 50 * MILLISECOND;

const stepsBetween = (fromHigh: number, fromLow: number, high: number, low: number): number =>
  (high - fromHigh) * TWO_32 + (low - fromLow);

/** What to move from a total's offset to its origin. */
const carryOf = (offset: number): number => Math.floor(offset / TWO_32) * TWO_32;

/** A running total that keeps 64 bits without BigInt: it is `origin + offset`. */
export class Total {
  origin = 0;
  offset = 0;

  add(amount: number): void {
    this.offset += amount;
    if (this.offset < EXACT) return;
    const carry = carryOf(this.offset);
    this.origin += carry;
    this.offset -= carry;
  }
}

/** Many of them, side by side in memory. */
export class Totals {
  readonly origins: Float64Array;
  readonly offsets: Float64Array;

  constructor(count: number) {
    this.origins = new Float64Array(count);
    this.offsets = new Float64Array(count);
  }

  add(index: number, amount: number): void {
    if ((this.offsets[index] += amount) < EXACT) return;
    const carry = carryOf(this.offsets[index]);
    this.origins[index] += carry;
    this.offsets[index] -= carry;
  }
}

export interface CounterShape {
  /** Units of the field per step of the register. Default 1. */
  readonly scale?: number;
  /** The register's width. Default 64. */
  readonly bits?: number;
  /** For a register that wraps in normal use: the most steps it can take in a second. Its total starts at 0. */
  readonly fastest?: number;
  /** Units of the field per second that no device of its kind can count. Default: `fastest`, or no limit. */
  readonly ceiling?: number;
}

/** `dropped`: the total holds, but something was left out of it. `blank`: the reading is no measurement. */
export type Verdict = 'counted' | 'dropped' | 'blank';

/** A reading from which the register fell or leapt, and to which it may yet come back. */
interface Departure {
  readonly high: number;
  readonly low: number;
  readonly time: number;
  /** The steps that it fell by. Negative for a leap. */
  readonly depth: number;
  /** What it had counted since its reset, if the fall turns out to be one. */
  owed: number;
  countedSince: number;
}

/**
 * Turns readings of a register into a total that never falls.
 * `take` is the rule for whatever a driver reports. `advance` is its core, for a register that we read ourselves.
 */
export class Counter extends Total {
  /** What the last reading added. NaN where that is not the whole increase: at first, or after a reset or a lapse. */
  increase = NaN;
  /** Units per second that the device says its link carries. */
  capacity: number | undefined;
  /** A capacity that the register has steadily outrun, and which is therefore false. */
  refutedCapacity: number | undefined;
  private high = NaN;
  private low = NaN;
  private readonly scale: number;
  private readonly fastest: number | undefined;
  private readonly ceiling: number;
  private modulus: number;
  private departures: Departure[] = [];
  /** Time in which the link may have carried what has not been counted yet. Each step uses some up. */
  private slack = MIN_SLACK;
  private readAt = NaN;
  private changedAt = NaN;
  private grewAt = NaN;
  private outruns = 0;
  private outrunSince = NaN;

  constructor({ scale = 1, bits = 64, fastest, ceiling = (fastest ?? Infinity) * scale }: CounterShape = {}) {
    super();
    this.scale = scale;
    this.modulus = 2 ** bits;
    this.fastest = fastest;
    this.ceiling = ceiling;
  }

  private get wrapsInNormalUse(): boolean {
    return this.fastest !== undefined && this.modulus <= TWO_32;
  }

  /** The least time in which its link could have carried an amount. */
  timeToCarry(amount: number): number {
    const { capacity } = this;
    return (amount / (capacity === undefined || capacity === this.refutedCapacity ? this.ceiling : capacity)) * SECOND;
  }

  /** Units per second. NaN if the link cannot carry that: the time is then too short for what was counted in it. */
  rateOf(amount: number, time: number): number {
    return this.timeToCarry(amount) > time * MAX_UTILIZATION ? NaN : amount / (time / SECOND);
  }

  /** Whether the register could have gone all the way round, in this many seconds, on its way to this reading. */
  canLap(seconds: number, reading: number): boolean {
    return reading < this.modulus && this.wrapsInNormalUse && seconds * (this.fastest ?? 0) >= this.modulus;
  }

  /** All ones, in 32 bits or more, is a failed read or a register stuck at its top. A 0 would pass for a wrap. */
  isBlank(high: number, low: number): boolean {
    if (low === TWO_32 - 1) return (high & (high + 1)) === 0;
    return low === 0 && high === 0 && this.low > 0 && this.wrapsInNormalUse;
  }

  /** Takes a reading, as its upper and lower 32 bits, that may blink, leap, wrap or be reset. */
  take(high: number, low: number, time: number): Verdict {
    this.increase = NaN;
    if (this.isBlank(high, low)) return 'blank';
    if (high * TWO_32 + low >= this.modulus) this.modulus = TWO_32 ** 2;
    if (Number.isNaN(this.low)) {
      this.advance(high, low);
      this.readAt = this.changedAt = this.grewAt = time;
      this.departures = [];
      return 'counted';
    }
    const still = time - this.grewAt;
    const maxSlack = MIN_SLACK + (this.departures.length > 0 ? still : Math.min(still, MAX_STALE_TIME));
    this.slack = Math.min(this.slack, maxSlack) + time - this.readAt;
    this.readAt = time;

    let isWhole = true;
    if (high !== this.high || low !== this.low) {
      isWhole = !this.comesBack(high, low) && this.follow(high, low);
      this.high = high;
      this.low = low;
      this.changedAt = time;
    } else if (!this.isInDoubt()) {
      this.increase = 0;
    }
    if (this.departures.length > 0 && !this.settle()) isWhole = false;
    return isWhole ? 'counted' : 'dropped';
  }

  /** Takes a reading, as its upper and lower 32 bits, that may wrap or be reset but is otherwise true. */
  advance(high: number, low: number): void {
    const step = stepsBetween(this.high, this.low, high, low);
    this.increase = NaN;
    if (step >= 0) {
      this.increase = step * this.scale;
    } else if (this.fastest !== undefined || step + this.modulus < this.modulus / 2) {
      this.increase = (step + this.modulus) * this.scale;
    } else {
      // The first reading, or the register was reset: it holds all that has been counted since.
      this.add(high * TWO_32 * this.scale);
      this.add(low * this.scale);
    }
    if (this.increase > 0) this.add(this.increase);
    this.high = high;
    this.low = low;
  }

  /** The next reading cannot be compared with the last. */
  restart(): void {
    this.high = this.low = NaN;
  }

  /** For a narrow register whose neighbours were reset: a fall to `reading` is then a reset too, not a wrap. */
  restartIfAbove(reading: number): void {
    if (this.low > reading) this.restart();
  }

  /** Adds an amount, unless the link could not have carried it. */
  private count(amount: number): boolean {
    const time = this.timeToCarry(amount) / CLOCK_MARGIN;
    if (time > this.slack) return false;
    this.slack -= time;
    this.add(amount);
    for (const departure of this.departures) departure.countedSince += amount;
    return true;
  }

  /** Whether this reading goes on from an earlier one, so that those in between were false. */
  private comesBack(high: number, low: number): boolean {
    const step = stepsBetween(this.high, this.low, high, low);
    for (let index = this.departures.length - 1; index >= 0; index--) {
      const from = this.departures[index];
      const beyond = stepsBetween(from.high, from.low, high, low);
      // After a true reset it passes its old value too, but not in one stride.
      const isStride =
        this.timeToCarry(step * this.scale) > this.slack * CLOCK_MARGIN ||
        (step >= from.depth && this.readAt - from.time < MAX_BLINK_TIME);
      if (beyond < 0 || (step > 0 && (step <= beyond || !isStride))) continue;
      if (!this.count(Math.max(beyond * this.scale - from.countedSince, 0))) continue;
      this.departures.length = index;
      return true;
    }
    return false;
  }

  /** Goes on from the last reading. False if the step is left out. */
  private follow(high: number, low: number): boolean {
    const step = stepsBetween(this.high, this.low, high, low);
    const reading = high * TWO_32 + low;
    const round = stepsBetween(this.high - this.modulus / TWO_32, this.low, high, low);
    const isWrap = this.wrapsInNormalUse || (reading > 0 && round < Math.min(this.modulus / 2, MAX_WRAP_STEP));
    if (step > 0 || isWrap) {
      const amount = (step > 0 ? step : round) * this.scale;
      this.watchSpeed(amount);
      if (this.count(amount)) {
        this.increase = amount;
        this.grewAt = this.readAt;
        return true;
      }
    }
    // Drivers that add up the counts of their queues step back a little when they lose one. That is no reset.
    const owed = step < 0 && reading <= -step * 8 ? reading * this.scale : 0;
    const departure = { high: this.high, low: this.low, time: this.readAt, depth: -step, owed, countedSince: 0 };
    if (this.departures.push(departure) > MAX_DEPARTURES) this.departures.shift();
    return step < 0;
  }

  /** A register that has not grown since it fell may be answering 0 in place of its count. */
  private isInDoubt(): boolean {
    const time = this.departures.at(-1)?.time ?? -Infinity;
    return time > this.grewAt && this.readAt - time < MAX_BLINK_TIME;
  }

  /** Takes falls that have lasted, or that went nearly to 0, for resets. False if the count since one is left out. */
  private settle(): boolean {
    let isWhole = true;
    const hasLasted = ({ time }: Departure): boolean => this.readAt - time >= SETTLING_TIME;
    for (const departure of this.departures) {
      const { owed, depth } = departure;
      if (owed === 0 || !(hasLasted(departure) || owed * 16 < depth * this.scale)) continue;
      departure.owed = 0;
      this.increase = NaN;
      if (!this.count(owed)) isWhole = false;
    }
    this.departures = this.departures.filter((each) => !hasLasted(each) || each.time > this.grewAt);
    return isWhole;
  }

  /** Bonds, virtual functions and some drivers state less than they carry. Believing them would drop real traffic. */
  private watchSpeed(amount: number): void {
    const elapsed = this.readAt - this.changedAt;
    if (this.timeToCarry(amount) <= elapsed * CLOCK_MARGIN || amount > (this.ceiling * elapsed) / SECOND) {
      this.outruns = 0;
      return;
    }
    if (this.outruns++ === 0) this.outrunSince = this.changedAt;
    if (this.outruns >= MIN_OUTRUNS && this.readAt - this.outrunSince >= MIN_OUTRUN_TIME) {
      this.refutedCapacity = this.capacity;
    }
  }
}

/** `value * scale`, by division where the scale is a fraction: 41 * 0.01 is 0.41000000000000003, and 41 / 100 is not. */
export function scaled(value: number, scale: number): number {
  return scale < 1 ? value / (1 / scale) : value * scale;
}

/** The counter kept under a series' key, which is added if it is new. */
export function counterFor(counters: Map<string, Counter>, key: string, shape?: CounterShape): Counter {
  return entryOf(counters, key, () => new Counter(shape));
}
