import type { Series } from '../model/table.js';
import { type Counter, counterFor, type CounterShape } from './counter.js';
import { type RefreshPeriod, refreshPeriodOf } from './refresh-period.js';
import type { SourceOutput, TableSpec } from './source-output.js';
import type { TableWriter } from './table-writer.js';

export interface CounterPlan extends CounterShape {
  /** A series for its increase per second, which follows it in the table. */
  readonly rate?: Series;
}

interface Column {
  readonly index: number;
  readonly counter: Counter | undefined;
  readonly hasRate: boolean;
  lastRead: number;
  /** A counter's latest reading, which mostly stays the same. */
  value?: number | bigint;
  halves?: readonly [high: number, low: number];
}

/** Undefined for what no register can hold. */
function halvesOf(value: number | bigint): [high: number, low: number] | undefined {
  if (!(value >= 0 && value < 2 ** 64)) return undefined;
  if (typeof value === 'number') return [Math.floor(value / 2 ** 32), value % 2 ** 32];
  return [Number(value >> 32n), Number(value & 0xffffffffn)];
}

/** Writes the readings of one polled device. Counters that move in steps have no rates. */
export class PolledTable {
  readonly writer: TableWriter;
  /** Those of its readings, without the rates. */
  readonly series: readonly Series[];
  readonly counters = new Map<string, Counter>();
  lastRead = NaN;
  private readonly columns: readonly Column[];
  private readonly traffic: readonly Counter[];
  private readonly refresh: RefreshPeriod;

  constructor(
    spec: TableSpec,
    planOf: (series: Series) => CounterPlan | undefined,
    known: Map<string, Counter>,
    private readonly output: SourceOutput,
  ) {
    const series: Series[] = [];
    this.series = spec.series;
    this.columns = spec.series.map((each) => {
      const index = series.push(each) - 1;
      if (each.field.kind !== 'counter') return { index, counter: undefined, hasRate: false, lastRead: NaN };
      const plan = planOf(each);
      const counter = counterFor(known, each.key, plan);
      if (each.field.role === 'bytes') counter.capacity = each.link?.capacity;
      if (plan?.rate) series.push(plan.rate);
      this.counters.set(each.key, counter);
      return { index, counter, hasRate: plan?.rate !== undefined, lastRead: NaN };
    });
    this.traffic = this.columns.flatMap(({ counter, hasRate }) => (hasRate && counter ? counter : []));
    this.refresh = refreshPeriodOf(this.traffic, spec.interval);
    this.writer = output.addTable({ ...spec, series });
  }

  write(values: ReadonlyMap<Series, number | bigint | undefined>, time: number): void {
    const { writer, columns } = this;
    const start = writer.up === false ? time : this.lastRead;
    writer.openWindow(start, time);
    writer.succeed(time);
    let at = 0;
    for (const value of values.values()) {
      const column = columns[at++];
      if (column.counter) this.count(column, column.counter, value, start, time);
      else if (value !== undefined) writer.set(column.index, Number(value));
    }
    if (this.traffic.length > 0) this.writeRates(time, time - start);
  }

  private count(
    column: Column,
    counter: Counter,
    value: number | bigint | undefined,
    start: number,
    time: number,
  ): void {
    counter.increase = NaN;
    if (value === undefined) return;
    if (value !== column.value) Object.assign(column, { value, halves: halvesOf(value) });
    const verdict = column.halves ? counter.take(column.halves[0], column.halves[1], time) : 'blank';
    if (verdict !== 'counted') this.output.costs.droppedValues++;
    if (verdict === 'blank') return;
    this.writer.setTotal(column.index, counter.origin, counter.offset);
    if (column.lastRead !== start) counter.increase = NaN;
    column.lastRead = time;
  }

  private writeRates(time: number, length: number): void {
    const { writer, refresh } = this;
    refresh.observe(time, length, this.traffic);
    const news = refresh.news(false);
    if (news) writer.report('notice', time, `${writer.table.title}: ${news}`);
    if (refresh.period > 0) return;
    for (const { index, counter, hasRate } of this.columns) {
      if (hasRate && counter) writer.set(index + 1, counter.rateOf(counter.increase, length));
    }
  }
}
