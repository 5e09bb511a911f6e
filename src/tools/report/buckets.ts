import { LinkFinder, type LinkWindows } from '../../analysis/link-windows.js';
import type { Batch } from '../../model/batch.js';
import type { Table } from '../../model/table.js';
import { entryOf } from '../../support/collections.js';
import { type Column, columnsOf, readColumn } from './columns.js';
import type { Extremes, Sampling } from './extremes.js';
import { LineWriter, type GridPlan, GridWriter } from './grid-writer.js';

const MAX_BUCKETS = 8000;
/** Of all buckets together, before compression. It bounds memory and the page's size, however noisy the values are. */
const MAX_BYTES = 8e6;
const BYTES = { code: 2, bucket: 24 };
/** The share of a grid's buckets that may be added so that none reaches across a gap. */
const SPARE = 0.125;

const codesOf = ({ windowsPerBucket, capacity }: GridPlan): number => capacity * (windowsPerBucket > 1 ? 3 : 1);

function planOf({ windows, holes }: Sampling, lines: number, most: number, duration: number): GridPlan {
  // A single window has one value and not three, so three times as many fit.
  const fitting = windows <= most * 3 ? 1 : Math.ceil(windows / most);
  const windowsPerBucket = lines > 0 ? fitting : Math.max(windows, 1);
  const spare = windowsPerBucket > 1 ? Math.min(holes, Math.ceil(most * SPARE)) : 0;
  const maxHole = spare > 0 && spare < holes ? duration / spare : 0;
  return { windowsPerBucket, maxHole, capacity: Math.ceil(windows / windowsPerBucket) + spare };
}

/** The finest buckets that fit. `lines` tells how many series of each sampling need codes. */
function planAll(lines: ReadonlyMap<Sampling, number>, duration: number): GridPlan[] {
  const counts = [...lines.values()];
  for (let most = MAX_BUCKETS; ; most = Math.floor(most * 0.95)) {
    const plans = [...lines].map(([sampling, count]) => planOf(sampling, count, most, duration));
    const bytesOf = (plan: GridPlan, at: number): number =>
      codesOf(plan) * counts[at] * BYTES.code + plan.capacity * BYTES.bucket;
    if (most === 1 || plans.reduce((sum, plan, at) => sum + bytesOf(plan, at), 0) <= MAX_BYTES) return plans;
  }
}

interface TablePlan {
  readonly grids: readonly GridWriter[];
  readonly lines: readonly (readonly [Column, LineWriter])[];
}

/**
 * The values of every line, from a second reading. A constant needs no codes, and a utilization that keeps one ratio
 * to its rate shares that one's, since codes are relative to their line's highest value.
 */
export class Buckets {
  readonly grids: ReadonlyMap<Sampling, GridWriter>;
  readonly codes: Uint16Array;
  private readonly writers = new Map<string, LineWriter>();
  private readonly gridOfLine = new Map<string, GridWriter>();
  private readonly links = new LinkFinder();
  private readonly plans = new WeakMap<Table, TablePlan>();

  constructor(lines: readonly Extremes[], duration: number) {
    const stored = new Set(lines.map((each) => each.proportionalTo ?? each).filter(({ isConstant }) => !isConstant));
    const counts = new Map(lines.map(({ sampling }) => [sampling, 0]));
    for (const { sampling } of stored) counts.set(sampling, (counts.get(sampling) ?? 0) + 1);
    const plans = planAll(counts, duration);
    this.grids = new Map([...counts.keys()].map((sampling, at) => [sampling, new GridWriter(sampling, plans[at])]));
    this.codes = new Uint16Array([...counts.values()].reduce((sum, count, at) => sum + count * codesOf(plans[at]), 0));
    let at = 0;
    for (const each of lines) {
      const grid = this.grids.get(each.sampling);
      if (grid) this.gridOfLine.set(each.series.key, grid);
      if (!grid || !stored.has(each)) continue;
      this.writers.set(each.series.key, new LineWriter(each, grid, this.codes, at));
      at += codesOf(grid.plan);
    }
  }

  add(batch: Batch): void {
    for (const samples of batch.samples) {
      const windows = this.links.read(samples);
      const { grids, lines } = entryOf(this.plans, samples.table, () => this.planOf(windows));
      for (const grid of grids) grid.add(samples);
      for (const [column, line] of lines) line.add(samples, readColumn(samples, column, line.rise));
    }
  }

  finish(): void {
    for (const writer of this.writers.values()) writer.flush();
  }

  /** Where a line's codes begin. Undefined for a constant. */
  placeOf(line: Extremes): number | undefined {
    return this.writers.get((line.proportionalTo ?? line).series.key)?.at;
  }

  private planOf(windows: LinkWindows): TablePlan {
    const columns = columnsOf(windows);
    return {
      grids: [...new Set(columns.flatMap(({ series }) => this.gridOfLine.get(series.key) ?? []))],
      lines: columns.flatMap((column) => {
        const writer = this.writers.get(column.series.key);
        return writer ? [[column, writer] as const] : [];
      }),
    };
  }
}
