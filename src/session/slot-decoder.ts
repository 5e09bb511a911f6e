import type { Series } from '../model/table.js';
import type { Frames } from '../native/frames.js';
import { SECOND } from '../support/time.js';
import { Counter, type CounterShape } from './counter.js';
import type { Outlet, TableSpec } from './outlet.js';
import type { Track } from './track.js';
import { WindowGrid } from './window-grid.js';

/** How one slot of a frame becomes a series. `scale` applies to gauges too. */
export interface SlotPlan extends CounterShape {
  readonly slot: number;
  readonly series: Series;
  /** For a counter: a series for its increase per second. */
  readonly rate?: Series;
}

export interface DevicePlan extends Omit<TableSpec, 'series' | 'interval'> {
  readonly slots: readonly SlotPlan[];
}

class Column {
  readonly counter: Counter | undefined;
  /** Of the open window. NaN once part of it is unknown. */
  increase = NaN;
  lastRead = NaN;

  constructor(
    readonly slot: number,
    readonly index: number,
    readonly rateIndex: number,
    readonly scale: number,
    plan: SlotPlan,
  ) {
    this.counter = plan.series.field.kind === 'counter' ? new Counter(plan) : undefined;
  }
}

/** Writes one device's table from frames whose slots are plain gauges and counters. */
export class SlotDecoder {
  readonly track: Track;
  private readonly columns: readonly Column[];
  private readonly grid: WindowGrid;
  private windowStart = NaN;
  private lastEnd = NaN;

  constructor(
    { slots, ...table }: DevicePlan,
    interval: number,
    private readonly outlet: Outlet,
  ) {
    const series: Series[] = [];
    const indexFor = (each?: Series): number => (each ? series.push(each) - 1 : -1);
    this.columns = slots.map(
      (plan) => new Column(plan.slot, indexFor(plan.series), indexFor(plan.rate), plan.scale ?? 1, plan),
    );
    this.track = outlet.track({ ...table, interval, series });
    this.grid = new WindowGrid(interval);
  }

  /** With `last`, the final frame ends its window however short that is. */
  decode(frames: Frames, tick: number, last: boolean): void {
    for (let index = 1; frames.next(); index++) {
      const { start, end } = frames;
      if (start !== this.lastEnd) this.abandonWindow(start);
      this.lastEnd = end;
      if (this.advance(frames, start, end)) {
        this.track.succeed(end);
        if (this.grid.closes(end, tick) || (last && index === frames.count)) this.closeWindow(frames, end);
      } else {
        this.track.fail(end, 'none of its values can be read');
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
      if (counter.canLap((end - column.lastRead) / SECOND)) {
        counter.restart();
        this.outlet.costs.droppedValues++;
      }
      counter.advance(frames.high(slot), frames.low(slot));
      column.increase += column.lastRead === start ? counter.increase : NaN;
      column.lastRead = end;
    }
    return answered;
  }

  private closeWindow(frames: Frames, end: number): void {
    const { track } = this;
    const seconds = (end - this.windowStart) / SECOND;
    track.openWindow(this.windowStart, end);
    for (const column of this.columns) {
      if (!column.counter) track.set(column.index, frames.integer(column.slot) * column.scale);
      else if (column.lastRead === end) track.setTotal(column.index, column.counter);
      if (column.rateIndex >= 0) track.set(column.rateIndex, column.increase / seconds);
      column.increase = 0;
    }
    this.windowStart = end;
  }

  private abandonWindow(time: number): void {
    this.windowStart = time;
    for (const column of this.columns) column.increase = 0;
  }
}
