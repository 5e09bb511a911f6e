// What the two tabular formats share: one row for each measured value.

import type { Series, Table } from '../../model/table.js';

export const TEXT_COLUMNS = ['source', 'device', 'subject', 'metric', 'labels', 'unit'] as const;

/** The cells of `TEXT_COLUMNS`. */
export function textCells({ source, device }: Table, { subject, field, labels }: Series): string[] {
  return [source, device, subject, field.name, JSON.stringify(labels), field.unit];
}

/** Wraps `describe`, so that it runs once for each series of a table. */
export function perSeries<About>(describe: (table: Table, series: Series) => About): (table: Table) => About[] {
  const known = new WeakMap<Table, About[]>();
  return (table) => {
    let about = known.get(table);
    if (!about) known.set(table, (about = table.series.map((series) => describe(table, series))));
    return about;
  };
}

/** Text is handed on in pieces of about this many characters. */
export const CHUNK_LENGTH = 2 ** 16;
