import { entryOf } from '../support/collections.js';

const TWO_32 = 2 ** 32;
/** Below this, a double still counts in ones after any one increase. */
const EXACT = 2 ** 52;

/** A running total that keeps 64 bits without BigInt: it is `origin + offset`. */
export class Total {
  origin = 0;
  offset = 0;

  add(amount: number): void {
    this.offset += amount;
    if (this.offset < EXACT) return;
    const carry = Math.floor(this.offset / TWO_32) * TWO_32;
    this.origin += carry;
    this.offset -= carry;
  }
}

export interface CounterShape {
  /** Units of the field per step of the register. Default 1. */
  readonly scale?: number;
  /** The register's width. Default 64. */
  readonly bits?: number;
  /** For a register that wraps in normal use: the most steps it can take in a second. Its total starts at 0. */
  readonly fastest?: number;
}

/** Turns readings of a register that may wrap or be reset into a total that never falls. */
export class Counter extends Total {
  /** What the last reading added. NaN where that is not the whole increase: at first, or after a reset or a lapse. */
  increase = NaN;
  private high = NaN;
  private low = NaN;
  private readonly scale: number;
  private readonly modulus: number;
  private readonly fastest: number | undefined;

  constructor({ scale = 1, bits = 64, fastest }: CounterShape = {}) {
    super();
    this.scale = scale;
    this.modulus = 2 ** bits;
    this.fastest = fastest;
  }

  /** Whether the register could have gone all the way round in this many seconds. */
  canLap(seconds: number): boolean {
    return this.fastest !== undefined && seconds * this.fastest >= this.modulus;
  }

  /** Takes the next reading, as its upper and lower 32 bits. */
  advance(high: number, low: number): void {
    const step = (high - this.high) * TWO_32 + (low - this.low);
    this.increase = NaN;
    if (step >= 0) {
      this.increase = step * this.scale;
    } else if (this.fastest !== undefined || step + this.modulus < this.modulus / 2) {
      this.increase = (step + this.modulus) * this.scale;
    } else if (this.isDip(high * TWO_32 + low, step)) {
      return;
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

  /** Drivers that add up per-queue counts sometimes step back a little. As a reset, that would count it all again. */
  private isDip(reading: number, step: number): boolean {
    return this.modulus > TWO_32 && reading > -step * 8;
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
