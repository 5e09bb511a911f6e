import type { Batch } from '../../src/model/batch.js';
import type { Field } from '../../src/model/field.js';
import type { Series, Table } from '../../src/model/table.js';
import { Point } from './point.js';

/** The live series of one field. */
export interface Family {
  readonly field: Field;
  readonly type: 'counter' | 'gauge' | 'histogram';
  /** By series key. Never empty. */
  readonly points: Map<string, Point>;
  /** Rises when a point comes, goes or may have another value. */
  version: number;
}

const RATE_ROLES: readonly Field['role'][] = ['rate', 'writes', 'read-requests', 'read-data'];

/** Whether it is one window's rate of a counter. */
export function isRate({ role }: Field): boolean {
  return RATE_ROLES.includes(role);
}

function typeOf({ kind, role }: Field): Family['type'] {
  if (role === 'utilization') return 'histogram';
  return kind === 'counter' ? 'counter' : 'gauge';
}

/** A family's help text, which says so if its numbers are simulated. */
export function helpOf({ field, type, points }: Family): string {
  const simulated = [...points.values()].some((point) => point.simulated) ? 'Simulated. ' : '';
  return `${simulated}${field.help}${type === 'histogram' ? ' Each sampling window is one observation.' : ''}`;
}

/**
 * Reduces batches to the present state of each live series, for sinks that report far less often than we sample.
 * Rates are left out: a backend gets better ones from the counters. Utilization becomes a histogram over windows.
 */
export class LiveMetrics {
  /** By field name. */
  readonly families = new Map<string, Family>();
  /** Rises when series come or go. */
  layoutVersion = 0;
  /** The point for each of a table's series. */
  private readonly tables = new Map<Table, readonly (Point | undefined)[]>();

  write({ tables, samples }: Batch): void {
    // New tables first, so that a series which moves to a replacement table keeps its point.
    for (const table of tables) this.pointsOf(table);
    for (const each of samples) {
      const points = this.pointsOf(each.table);
      for (let index = 0; index < points.length; index++) points[index]?.update(each, index);
    }
    if (this.tables.size === tables.length) return;
    const live = new Set(tables);
    for (const table of this.tables.keys()) if (!live.has(table)) this.retire(table);
  }

  private pointsOf(table: Table): readonly (Point | undefined)[] {
    let points = this.tables.get(table);
    if (!points) {
      this.tables.set(table, (points = table.series.map((series) => this.hold(series, table))));
      for (const series of table.info) this.hold(series, table);
    }
    return points;
  }

  private hold(series: Series, { simulated }: Table): Point | undefined {
    const { field, key } = series;
    if (isRate(field)) return undefined;
    const family = this.families.get(field.name) ?? {
      field,
      type: typeOf(field),
      points: new Map<string, Point>(),
      version: 0,
    };
    let point = family.points.get(key);
    if (!point) {
      family.points.set(key, (point = new Point(series, simulated, family)));
      family.version++;
      this.families.set(field.name, family);
      this.layoutVersion++;
    }
    point.holders++;
    return point;
  }

  private retire(table: Table): void {
    this.tables.delete(table);
    for (const { field, key } of [...table.series, ...table.info]) {
      const family = this.families.get(field.name);
      const point = family?.points.get(key);
      if (!family || !point || --point.holders > 0) continue;
      family.points.delete(key);
      family.version++;
      if (family.points.size === 0) this.families.delete(field.name);
      this.layoutVersion++;
    }
  }
}
