import { printable } from '../support/text.js';

/** Lines of aligned cells. The first `textColumns` are flush left, and the numbers after them flush right. */
export function alignColumns(rows: readonly (readonly string[])[], textColumns = 1): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) {
    // A row of one cell is a heading, and may run across the columns.
    if (row.length > 1) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  }
  const pad = (cell: string, column: number): string =>
    column < textColumns ? cell.padEnd(widths[column] ?? 0) : cell.padStart(widths[column]);
  return cells.map((row) => row.map(pad).join('  ').trimEnd());
}
