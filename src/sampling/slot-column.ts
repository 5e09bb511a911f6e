import type { Series } from '../model/table.js';
import type { Frames } from '../native/frames.js';
import { SECOND } from '../support/time.js';
import { type Counter, counterFor, type CounterShape, scaled } from './counter.js';

/** How one slot of a frame becomes a series. `scale` applies to gauges too. */
export interface SlotPlan extends CounterShape {
  readonly slot: number;
  /** A counter of bytes is held to the capacity of its link, if that has one. */
  readonly series: Series;
  /** For a counter that is a sum: how many slots, from `slot` on, hold its parts. */
  readonly parts?: number;
  /** For a counter: a series for its increase per second. */
  readonly rate?: Series;
  /** For a counter with `fastest`: a counter of the seconds in which it may have gone round unseen. */
  readonly lapses?: Series;
  /** For a gauge: one of the slot's lower 32 bits, in place of its whole value. */
  readonly bit?: number;
}

/** A slot, where its series are in their table, and what the open window holds of it. */
export class SlotColumn {
  readonly counter: Counter | undefined;
  readonly lapses: Counter | undefined;
  readonly index: number;
  readonly rateIndex: number;
  readonly lapsesIndex: number;
  /** Of the open window. NaN once part of it is unknown. */
  increase = NaN;
  lastRead = NaN;
  /** The counter's reading in the frame that was last loaded. */
  high = 0;
  low = 0;
  /** Since when its readings have been no measurement. Infinity once that has been told. */
  blankSince = NaN;
  /** The earliest moment at which the last reading can have been taken. */
  private earliest = NaN;

  /** Adds its series to `series`. */
  constructor(
    readonly plan: SlotPlan,
    series: Series[],
    counters: Map<string, Counter>,
  ) {
    const indexFor = (each?: Series): number => (each ? series.push(each) - 1 : -1);
    [this.index, this.rateIndex, this.lapsesIndex] = [plan.series, plan.rate, plan.lapses].map(indexFor);
    const { field, key, link } = plan.series;
    this.counter = field.kind === 'counter' ? counterFor(counters, key, plan) : undefined;
    this.lapses = plan.lapses && counterFor(counters, plan.lapses.key);
    if (this.counter && field.role === 'bytes') this.counter.capacity = link?.capacity;
    if (plan.fastest !== undefined) this.counter?.restart();
  }

  /** False if the frame lacks it. A sum with a blank part is blank. */
  load(frames: Frames): boolean {
    const { slot, parts = 1 } = this.plan;
    this.high = this.low = 0;
    for (let part = slot; part < slot + parts; part++) {
      if (!frames.has(part)) return false;
      const high = frames.high(part);
      const low = frames.low(part);
      if (parts === 1 || this.counter?.isBlank(high, low)) {
        this.high = high;
        this.low = low;
        return true;
      }
      this.high += high + Math.floor((this.low + low) / 2 ** 32);
      this.low = (this.low + low) % 2 ** 32;
    }
    return true;
  }

  /** This tick's increase is not known, and so neither is the window's. */
  forgetIncrease(): void {
    this.increase = NaN;
    if (this.counter) this.counter.increase = NaN;
  }

  /** For a register that wraps in normal use: whether the loaded reading can be compared with the last. */
  follows(frames: Frames, counter: Counter): boolean {
    const seconds = (frames.end + frames.readTime / 2 - this.earliest) / SECOND;
    this.earliest = frames.end - frames.readTime / 2;
    return !counter.canLap(seconds, this.high * 2 ** 32 + this.low);
  }

  gauge(frames: Frames): number {
    const { slot, bit, scale = 1 } = this.plan;
    if (bit === undefined) return scaled(frames.integer(slot), scale);
    return frames.has(slot) ? (frames.low(slot) >>> bit) & 1 : NaN;
  }

  /** Over the open window, if that is this long. */
  rate(length: number): number {
    return this.counter?.rateOf(this.increase, length) ?? NaN;
  }
}
