import type { Series } from '../model/table.js';
import type { Frames } from '../native/frames.js';
import { formatDuration, SECOND } from '../support/time.js';
import { Counter, counterFor, type CounterShape, scaled } from './counter.js';
import type { SourceOutput, TableSpec } from './source-output.js';
import type { TableWriter } from './table-writer.js';
import { WindowGrid } from './window-grid.js';

/** How one slot of a frame becomes a series. `scale` applies to gauges too. */
export interface SlotPlan extends CounterShape {
  readonly slot: number;
  readonly series: Series;
  /** For a counter: a series for its increase per second. */
  readonly rate?: Series;
  /** For a counter with `fastest`: a counter of the seconds in which it may have gone round unseen. */
  readonly lapses?: Series;
  /** For a gauge: one of the slot's lower 32 bits, in place of its whole value. */
  readonly bit?: number;
}

export interface DevicePlan extends Omit<TableSpec, 'series' | 'interval'> {
  readonly slots: readonly SlotPlan[];
  /** By series key. A feed that replaces another passes the same map, so that totals go on. */
  readonly counters?: Map<string, Counter>;
}

class Column {
  readonly slot: number;
  readonly scale: number;
  readonly counter: Counter | undefined;
  readonly lapses: Counter | undefined;
  /** Of the open window. NaN once part of it is unknown. */
  increase = NaN;
  lastRead = NaN;
  /** The earliest moment at which the last reading can have been taken. */
  private earliest = NaN;
  private lastValue = NaN;
  private isWiderThanPlanned = false;

  constructor(
    readonly plan: SlotPlan,
    readonly index: number,
    readonly rateIndex: number,
    readonly lapsesIndex: number,
    counters: Map<string, Counter>,
  ) {
    this.slot = plan.slot;
    this.scale = plan.scale ?? 1;
    this.counter = plan.series.field.kind === 'counter' ? counterFor(counters, plan.series.key, plan) : undefined;
    this.lapses = plan.lapses && counterFor(counters, plan.lapses.key);
    if (plan.fastest !== undefined) this.counter?.restart();
  }

  /** For a register that wraps in normal use: whether this frame's reading can be compared with the last. */
  follows(frames: Frames, counter: Counter): boolean {
    const { earliest, lastValue } = this;
    this.earliest = frames.end - frames.readTime / 2;
    this.lastValue = frames.integer(this.slot);
    this.isWiderThanPlanned ||= this.lastValue >= 2 ** (this.plan.bits ?? 64);
    if (this.isWiderThanPlanned) return !(this.lastValue < lastValue);
    return !counter.canLap((frames.end + frames.readTime / 2 - earliest) / SECOND);
  }

  gauge(frames: Frames): number {
    const { slot, plan } = this;
    if (plan.bit === undefined) return scaled(frames.integer(slot), this.scale);
    return frames.has(slot) ? (frames.low(slot) >>> plan.bit) & 1 : NaN;
  }
}

/** Writes one device's table from frames whose slots are plain gauges and counters. */
export class SlotDecoder {
  readonly writer: TableWriter;
  private readonly columns: readonly Column[];
  private readonly grid: WindowGrid;
  private windowStart = NaN;
  private lastEnd = NaN;

  constructor(
    { slots, counters = new Map<string, Counter>(), ...table }: DevicePlan,
    interval: number,
    private readonly output: SourceOutput,
  ) {
    const series: Series[] = [];
    const indexFor = (each?: Series): number => (each ? series.push(each) - 1 : -1);
    this.columns = slots.map(
      (plan) => new Column(plan, indexFor(plan.series), indexFor(plan.rate), indexFor(plan.lapses), counters),
    );
    this.writer = output.addTable({ ...table, interval, series });
    this.grid = new WindowGrid(interval);
  }

  /** With `last`, the final frame ends its window however short that is. */
  decode(frames: Frames, tick: number, last: boolean): void {
    for (let index = 1; frames.next(); index++) {
      const { start, end } = frames;
      if (start !== this.lastEnd) this.abandonWindow(start);
      this.lastEnd = end;
      if (this.advance(frames, start, end)) {
        this.writer.succeed(end);
        if (this.grid.closes(end, tick) || (last && index === frames.count)) this.closeWindow(frames, end);
      } else {
        this.writer.fail(end, 'none of its values can be read');
        this.abandonWindow(end);
      }
    }
  }

  /** Whether the frame holds anything of this device. */
  private advance(frames: Frames, start: number, end: number): boolean {
    let answered = false;
    for (const column of this.columns) {
      const { slot, counter } = column;
      if (!frames.has(slot)) {
        column.increase = NaN;
        continue;
      }
      answered = true;
      if (!counter) continue;
      if (column.plan.fastest !== undefined && !column.follows(frames, counter)) this.lapse(column, end);
      counter.advance(frames.high(slot), frames.low(slot));
      column.increase += column.lastRead === start ? counter.increase : NaN;
      column.lastRead = end;
    }
    return answered;
  }

  private lapse({ plan, counter, lapses, lastRead }: Column, time: number): void {
    counter?.restart();
    this.output.costs.droppedValues++;
    if (lapses?.offset === 0) {
      const what = `${plan.series.subject} traffic of ${formatDuration(time - lastRead)} is not counted`;
      const why = `its counter may have wrapped between two reads. ${String(plan.lapses?.field.name)} adds up such gaps`;
      this.writer.report('notice', time, `${this.writer.table.title}: ${what}, because ${why}`);
    }
    lapses?.add((time - lastRead) / SECOND);
  }

  private closeWindow(frames: Frames, end: number): void {
    const { writer } = this;
    const seconds = (end - this.windowStart) / SECOND;
    writer.openWindow(this.windowStart, end);
    for (const column of this.columns) {
      if (!column.counter) writer.set(column.index, column.gauge(frames));
      else if (column.lastRead === end) writer.setTotal(column.index, column.counter);
      if (column.rateIndex >= 0) writer.set(column.rateIndex, column.increase / seconds);
      if (column.lapses) writer.setTotal(column.lapsesIndex, column.lapses);
      column.increase = 0;
    }
    this.windowStart = end;
  }

  private abandonWindow(time: number): void {
    this.windowStart = time;
    for (const column of this.columns) column.increase = 0;
  }
}
