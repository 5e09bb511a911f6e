import type { Samples } from '../model/samples.js';
import type { Labels, Series, Table } from '../model/table.js';
import { SECOND } from '../support/time.js';

interface Burst {
  time: number;
  message: string;
  labels: Labels;
}

interface TableState {
  readonly errorSeries: readonly { index: number; total: { last: number } }[];
  readonly lastRise: Map<string, number>;
}

/** Finds the moments at which a port's or device's error counters start rising after a quiet time. */
export class ErrorBursts {
  private readonly tables = new WeakMap<Table, TableState>();
  /** By series, not by table, so that no error slips through when a table is replaced. */
  private readonly totals = new WeakMap<Series, { last: number }>();

  find(samples: Samples): Burst[] {
    const { table } = samples;
    const { errorSeries, lastRise } = this.stateOf(table);
    const rises = new Map<string, { first: number; last: number; parts: string[]; port?: string }>();
    const lastWindow = (samples.count - 1) * table.series.length;
    for (const { index, total } of errorSeries) {
      if (samples.offsets[lastWindow + index] + samples.origins[index] === total.last) continue;
      const rise = this.riseOf(samples, index, total);
      if (!rise) continue;
      const { subject, title, labels } = table.series[index];
      const { first, last, parts } = rises.get(subject) ?? { ...rise, parts: [] };
      parts.push(`${title} +${rise.amount}`);
      rises.set(subject, {
        first: Math.min(first, rise.first),
        last: Math.max(last, rise.last),
        parts,
        port: labels.port,
      });
    }

    const quietTime = SECOND + table.interval;
    return [...rises].flatMap(([subject, { first, last, parts, port }]): Burst | [] => {
      const wasQuiet = first - (lastRise.get(subject) ?? -Infinity) > quietTime;
      lastRise.set(subject, last);
      const message = `${table.title}, ${subject}: errors began (${parts.join(', ')})`;
      return wasQuiet ? { time: first, message, labels: port ? { port } : {} } : [];
    });
  }

  private riseOf(
    samples: Samples,
    index: number,
    total: { last: number },
  ): { first: number; last: number; amount: number } | undefined {
    let rise;
    for (let window = 0; window < samples.count; window++) {
      const value = samples.value(window, index) ?? total.last;
      if (value > total.last) {
        rise ??= { first: samples.end[window], last: 0, amount: 0 };
        rise.last = samples.end[window];
        rise.amount += value - total.last;
      }
      total.last = value;
    }
    return rise;
  }

  private stateOf(table: Table): TableState {
    const state = this.tables.get(table) ?? {
      errorSeries: table.series.flatMap((series, index) => {
        if (series.field.role !== 'errors') return [];
        const total = this.totals.get(series) ?? { last: NaN };
        this.totals.set(series, total);
        return { index, total };
      }),
      lastRise: new Map<string, number>(),
    };
    this.tables.set(table, state);
    return state;
  }
}
