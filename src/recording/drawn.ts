import type { Field } from '../model/field.js';
import type { Table } from '../model/table.js';

/** Whether it gets a line in a chart. A total of bytes or time is a ramp that says less than its rate. */
export function isDrawn({ module, role, kind, unit }: Field): boolean {
  return module !== undefined && role !== 'bytes' && !(kind === 'counter' && unit === 'seconds');
}

/** A table's title, which says so if its values are simulated. */
export function titleOf({ title, simulated }: Pick<Table, 'title' | 'simulated'>): string {
  return simulated && !/simulated/i.test(title) ? `${title} (simulated)` : title;
}
