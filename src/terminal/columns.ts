import stringWidth from 'string-width';
import { printable } from '../support/text.js';

/** Lines of aligned cells. The first `textColumns` are flush left, and the numbers after them flush right. */
export function alignColumns(rows: readonly (readonly string[])[], textColumns = 1): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) {
    // A row of one cell is a heading, and may run across the columns.
    if (row.length === 1) continue;
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, widthOf(cell))));
  }
  const pad = (cell: string, column: number): string => {
    const blanks = ' '.repeat(Math.max((widths[column] ?? 0) - widthOf(cell), 0));
    return column < textColumns ? cell + blanks : blanks + cell;
  };
  return cells.map((row) => row.map(pad).join('  ').trimEnd());
}

/** The cells of a terminal that text takes. Trees and bars are one each, which saves splitting them into graphemes. */
export function widthOf(text: string): number {
  return /^[ -~…\u2500-\u259f]*$/.test(text) ? text.length : stringWidth(text);
}

/** Cut to a width, with an ellipsis. The last `keep` characters stay, where they fit. */
export function shorten(text: string, width: number, keep = 0): string {
  if (widthOf(text) <= width) return text;
  const tail = keep > 0 && keep < width ? text.slice(-keep) : '';
  const head = Array.from(text).slice(0, Math.max(width - 1 - tail.length, 0));
  while (head.length > 0 && widthOf(`${head.join('')}…${tail}`) > width) head.pop();
  return `${head.join('')}…${tail}`;
}
