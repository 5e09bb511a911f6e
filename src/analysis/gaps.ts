import type { Batch } from '../model/batch.js';
import { HEALTH_SOURCE } from '../model/health.js';
import type { Samples } from '../model/samples.js';
import type { Table } from '../model/table.js';

/** A time in which a device, or its traffic, was not measured. */
export interface Gap {
  readonly table: Table;
  readonly start: number;
  readonly end: number;
}

interface Progress {
  table: Table;
  /** The end of its last measured window. */
  measured: number;
  isFailing: boolean;
}

/** A table and its successor have the same. */
const keyOf = ({ source, device, series }: Table): string => `${source}\n${device}\n${series.at(0)?.key ?? ''}`;

/** Finds gaps: time between two windows, and windows without any rate or, in a table of no rates, any value. */
export class GapFinder {
  private readonly progress = new Map<string, Progress>();
  private readonly witnesses = new WeakMap<Table, readonly number[]>();
  private tables: readonly Table[] = [];

  /** The gaps that ended within this batch. */
  add({ samples, tables }: Batch): Gap[] {
    const gaps = samples.flatMap((each) => this.addSamples(each));
    if (tables === this.tables) return gaps;
    this.tables = tables;
    // What ends without failing, such as a process, is not missed.
    const present = new Set(tables.map(keyOf));
    for (const [key, { isFailing }] of this.progress) if (!isFailing && !present.has(key)) this.progress.delete(key);
    return gaps;
  }

  /** The gaps that are still open at `end`, the end of the recording. */
  finish(end: number): Gap[] {
    const open = [...this.progress.values()].filter(({ isFailing, measured }) => isFailing && measured < end);
    return open.map(({ table, measured }) => ({ table, start: measured, end }));
  }

  private addSamples(samples: Samples): Gap[] {
    const { table, start, end, offsets } = samples;
    if (table.source === HEALTH_SOURCE || table.series.length === 0) return [];
    const witnesses = this.witnessesOf(table);
    const progress = this.progress.get(keyOf(table)) ?? { table, measured: NaN, isFailing: false };
    this.progress.set(keyOf(table), Object.assign(progress, { table }));
    const gaps: Gap[] = [];
    for (let window = 0; window < samples.count; window++) {
      const first = window * table.series.length;
      progress.isFailing = witnesses.every((index) => Number.isNaN(offsets[first + index]));
      if (progress.isFailing) continue;
      if (start[window] > progress.measured) gaps.push({ table, start: progress.measured, end: start[window] });
      progress.measured = end[window];
    }
    return gaps;
  }

  private witnessesOf(table: Table): readonly number[] {
    let witnesses = this.witnesses.get(table);
    if (!witnesses) {
      const all = table.series.map((_, index) => index);
      const rates = all.filter((index) => table.series[index].field.role === 'rate');
      this.witnesses.set(table, (witnesses = rates.length > 0 ? rates : all));
    }
    return witnesses;
  }
}
