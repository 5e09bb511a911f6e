import type { Batch } from '../../src/model/batch.js';
import type { Samples } from '../../src/model/samples.js';
import type { Sink } from '../../src/model/sink.js';
import type { Table } from '../../src/model/table.js';
import { printable } from '../../src/support/text.js';
import { now } from '../../src/support/time.js';
import type { Layout, Row } from './layout.js';
import type { Timeline } from './timeline.js';

/** Each group costs memory in nsys for the whole run, and processes come and go without end. */
const MOST_GROUPS = 20_000;

/** A counter group of the timeline. It outlives a table, so that the table's successor draws in the same rows. */
interface Group {
  readonly id: number;
  readonly rowCount: number;
  /** The rows without a fixed axis that have had no value yet. */
  readonly blankRows: Set<number>;
  lastEnd: number;
}

interface Drawing {
  readonly group: Group;
  readonly series: Int32Array;
  readonly scales: Float64Array;
}

/** Draws batches on the Nsight Systems timeline. */
export class NvtxSink implements Sink {
  private readonly groups = new Map<string, Group>();
  private readonly drawings = new WeakMap<Table, readonly Drawing[]>();
  private readonly recordingSince: number;
  private times = new Float64Array(0);
  private values = new Float64Array(0);

  constructor(
    private readonly timeline: Timeline,
    private readonly layout: Layout,
  ) {
    this.recordingSince = timeline.recordingSince;
  }

  write({ samples, events, tables }: Batch): void {
    // Groups are registered in the order of the tables, which is all that identifies them in an SQLite export.
    for (const table of tables) this.drawingsOf(table, tables);
    for (const each of samples) {
      for (const drawing of this.drawingsOf(each.table, tables)) this.draw(each, drawing);
    }
    for (const { time, message } of events) this.timeline.mark(time, printable(message));
  }

  /** The viewer fills a row that holds nothing but gaps, unless it has one zero to scale by. It lasts a nanosecond. */
  close(): void {
    for (const { id, lastEnd, blankRows, rowCount } of this.groups.values()) {
      if (blankRows.size === 0 || lastEnd === -Infinity) continue;
      const values = Float64Array.from({ length: rowCount }, (_, row) => (blankRows.has(row) ? 0 : NaN));
      this.timeline.submit(id, Float64Array.of(lastEnd + 1), values, 1);
    }
  }

  /** The viewer draws a sample back to the one before it, so time that was not measured needs a sample of its own. */
  private draw(samples: Samples, { group, series, scales }: Drawing): void {
    const { start, end, offsets, origins } = samples;
    const rows = series.length;
    const most = samples.count * 2 + 1;
    if (this.times.length < most) this.times = new Float64Array(most * 2);
    if (this.values.length < most * rows) this.values = new Float64Array(most * rows * 2);
    const { times, values, recordingSince } = this;
    let count = 0;
    for (let window = 0; window < samples.count; window++) {
      if (end[window] <= group.lastEnd) continue;
      if (start[window] > group.lastEnd && start[window] < end[window]) {
        values.fill(NaN, count * rows, (count + 1) * rows);
        times[count++] = start[window];
      } else if (start[window] > group.lastEnd && group.lastEnd > -Infinity) {
        continue;
      }
      const first = window * origins.length;
      for (let row = 0; row < rows; row++) {
        values[count * rows + row] = (offsets[first + series[row]] + origins[series[row]]) * scales[row];
      }
      // The window in which the profile began is split there, or it would have no sample to be drawn back to.
      if (Math.max(start[window], group.lastEnd) < recordingSince && recordingSince < end[window]) {
        values.copyWithin((count + 1) * rows, count * rows, (count + 1) * rows);
        times[count++] = recordingSince;
      }
      times[count++] = group.lastEnd = end[window];
    }
    if (count === 0) return;
    if (group.blankRows.size > 0 && group.lastEnd > recordingSince) {
      for (const row of group.blankRows)
        if (!Number.isNaN(values[(count - 1) * rows + row])) group.blankRows.delete(row);
    }
    this.timeline.submit(group.id, times, values, count);
  }

  private drawingsOf(table: Table, tables: readonly Table[]): readonly Drawing[] {
    let drawings = this.drawings.get(table);
    if (!drawings) this.drawings.set(table, (drawings = this.arrange(table, tables)));
    return drawings;
  }

  private arrange(table: Table, tables: readonly Table[]): Drawing[] {
    const byGroup = new Map<string, (Row & { index: number; rank: number })[]>();
    table.series.forEach((series, index) => {
      const row = this.layout(series, table, tables);
      if (!row) return;
      const key = `${row.domain}\n${row.group}`;
      // Both rates come first, then what is derived from them.
      byGroup.set(key, [...(byGroup.get(key) ?? []), { ...row, index, rank: series.field.role === 'rate' ? 0 : 1 }]);
    });
    return [...byGroup].flatMap(([key, rows]) => {
      rows.sort((a, b) => a.rank - b.rank);
      const group = this.groupFor([table.device, key, ...rows.map(({ name }) => name)].join('\n'), rows);
      const series = Int32Array.from(rows, ({ index }) => index);
      return group ? { group, series, scales: Float64Array.from(rows, ({ scale }) => scale) } : [];
    });
  }

  private groupFor(key: string, rows: readonly Row[]): Group | undefined {
    if (!this.groups.has(key) && this.groups.size < MOST_GROUPS) {
      const id = this.timeline.addGroup(rows[0].domain, rows[0].group, rows);
      const blankRows = new Set(rows.flatMap(({ max }, row) => (max === undefined ? row : [])));
      this.groups.set(key, { id, rowCount: rows.length, blankRows, lastEnd: -Infinity });
      if (this.groups.size === MOST_GROUPS) {
        this.timeline.mark(now(), `Lanescope draws at most ${MOST_GROUPS} groups of rows; later ones are left out`);
      }
    }
    return this.groups.get(key);
  }
}
