// What the two tabular formats share: one row for each measured value.

import { setFlagsFromString } from 'node:v8';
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

/** Of the series of ranges that are kept for their next instance. */
const MAX_RANGE_SERIES = 5000;

/** Makes a range a window of its own. There can be millions, so each holds only until the next is made. */
class RangeWindows {
  private readonly start = new Float64Array(1);
  private readonly end = new Float64Array(1);
  private readonly seconds = new Float64Array(1);
  private readonly origin = new Float64Array(1);
  private readonly known = new Map<string, Samples>();

  of({ name, domain, pid, thread, start, end, isOpen, isMark }: Range): Samples {
    [this.start[0], this.end[0], this.seconds[0]] = [start, end, (end - start) / SECOND];
    const state = isMark ? 'mark' : isOpen ? 'open' : 'ended';
    if (this.known.size > MAX_RANGE_SERIES) {
      this.known.clear();
      // Left alone, V8 would let the forgotten ones grow to four times the heap. Without them, this only costs time.
      setFlagsFromString('--heap-growing-percent=50');
    }
    return entryOf(this.known, `${pid} ${thread} ${state} ${domain.length} ${domain}${name}`, () => {
      const series = [defineSeries(RANGE, { name, domain, pid: String(pid), thread: String(thread), state }, name)];
      const table = { source: 'nvtx', device: '', title: '', simulated: false, interval: 0, series, info: [] };
      return new PackedSamples(table, this.start, this.end, this.seconds, this.origin);
    });
  }
}

/** The samples of each batch, to be used in turn and not kept. Unless the excerpt is filtered, ranges and marks follow. */
export async function* samplesOf(
  excerpt: Excerpt,
): AsyncGenerator<{ samples: Iterable<Samples>; wallClockOffset: number }> {
  const open = new OpenRanges();
  const windows = new RangeWindows();
  function* inTurn(samples: readonly Samples[], ranges: readonly Range[]): Generator<Samples> {
    yield* samples;
    for (const range of ranges) yield windows.of(range);
  }
  let wallClockOffset = NaN;
  for await (const batch of excerpt) {
    ({ wallClockOffset } = batch);
    yield { wallClockOffset, samples: inTurn(batch.samples, open.ended(excerpt.isFiltered ? [] : batch.ranges)) };
  }
  yield { wallClockOffset, samples: inTurn([], open.remaining) };
}
