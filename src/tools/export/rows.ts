// What the two tabular formats share: one row for each measured value.

import type { Batch } from '../../model/batch.js';
import type { Field } from '../../model/field.js';
import { OpenRanges, type Range } from '../../model/range.js';
import { PackedSamples, type Samples } from '../../model/samples.js';
import { defineSeries, type Series, type Table } from '../../model/table.js';
import type { Excerpt } from '../../recording/excerpt.js';
import { entryOf } from '../../support/collections.js';
import { SECOND } from '../../support/time.js';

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

const RANGE: Field = {
  name: 'nvtx_range_seconds',
  kind: 'gauge',
  unit: 'seconds',
  labels: ['name', 'domain', 'pid', 'thread', 'state'],
  help: "The length of one of the application's NVTX ranges.",
};

/** The samples of each batch. Unless the excerpt is filtered, each range and mark is among them as a window of its own. */
export async function* samplesOf(excerpt: Excerpt): AsyncGenerator<Pick<Batch, 'samples' | 'wallClockOffset'>> {
  const open = new OpenRanges();
  const tables = new Map<string, Table>();
  const asSamples = ({ name, domain, pid, thread, start, end, isOpen, isMark }: Range): Samples => {
    const labels = {
      name,
      domain,
      pid: String(pid),
      thread: String(thread),
      state: isMark ? 'mark' : isOpen ? 'open' : 'ended',
    };
    const series = defineSeries(RANGE, labels, name);
    if (tables.size > 10_000) tables.clear();
    const table = entryOf(tables, series.key, () => ({
      source: 'nvtx',
      device: '',
      title: '',
      simulated: false,
      interval: 0,
      series: [series],
      info: [],
    }));
    return new PackedSamples(
      table,
      Float64Array.of(start),
      Float64Array.of(end),
      Float64Array.of((end - start) / SECOND),
      Float64Array.of(0),
    );
  };
  let wallClockOffset = NaN;
  for await (const batch of excerpt) {
    ({ wallClockOffset } = batch);
    yield {
      wallClockOffset,
      samples: [...batch.samples, ...open.ended(excerpt.isFiltered ? [] : batch.ranges).map(asSamples)],
    };
  }
  yield { wallClockOffset, samples: open.remaining.map(asSamples) };
}
