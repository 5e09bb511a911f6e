// Several recordings of one machine as one stream, and the figures of several machines as one.

import type { Batch } from '../model/batch.js';
import { PackedSamples, pick, type Samples } from '../model/samples.js';
import type { Table } from '../model/table.js';
import { entryOf } from '../support/collections.js';
import { SECOND } from '../support/time.js';
import { hasRanges, type RangeFigures, type RunFigures } from './range-figures.js';
import { poolSpreads } from './spread.js';

/** A stream that has given nothing of a link for this long, beyond its interval, loses it to another. */
const MAX_SILENCE = 3 * SECOND;

/** Gives each link's traffic, and its errors, from one stream at a time, so that what several recorded counts once. */
class Deduplicator {
  readonly ended = new Set<number>();
  private readonly owners = new Map<string, { stream: number; end: number }>();
  private readonly narrowed = new WeakMap<Table, { keys: string[]; tables: Map<string, Table> }>();

  take(stream: number, samples: Samples): Samples | undefined {
    const { table, start, end, count } = samples;
    const { keys, tables } = entryOf(this.narrowed, table, () => ({
      keys: table.series.map(({ subject, field }) =>
        [table.source, table.device, subject, field.role === 'errors'].join('\n'),
      ),
      tables: new Map(),
    }));
    let from = -Infinity;
    const verdicts = new Map<string, boolean>();
    const isOurs = (key: string): boolean => {
      const owner = entryOf(this.owners, key, () => ({ stream, end: -Infinity }));
      if (owner.stream !== stream) {
        if (!this.ended.has(owner.stream) && owner.end > start[0] - table.interval - MAX_SILENCE) return false;
        if (owner.end >= end[count - 1]) return false;
        from = Math.max(from, owner.end);
      }
      Object.assign(owner, { stream, end: end[count - 1] });
      return true;
    };
    const ofLinks = table.series.map(({ field: { role }, direction }) => role === 'errors' || (role && direction));
    const indexes = keys.flatMap((key, index) =>
      !ofLinks[index] || entryOf(verdicts, key, () => isOurs(key)) ? index : [],
    );
    if (verdicts.size > 0 && ![...verdicts.values()].includes(true)) return undefined;
    // Each stream's totals begin elsewhere, so its series are its own.
    const own = entryOf(tables, indexes.join(), () => ({
      ...table,
      series: indexes.map((index) => ({ ...table.series[index], key: `${table.series[index].key} ${stream}` })),
    }));
    const kept = pick(
      samples,
      own,
      indexes,
      end.findIndex((time) => time > from),
    );
    return new PackedSamples(
      own,
      kept.start.map((time) => Math.max(time, from)),
      kept.end,
      kept.offsets,
      kept.origins,
    );
  }
}

/** The batches of streams that share a monotonic clock, in order of time. */
export async function* mergeStreams(
  streams: readonly (AsyncIterable<Batch> | Iterable<Batch>)[],
): AsyncGenerator<Batch> {
  if (streams.length === 1) {
    yield* streams[0];
    return;
  }
  const links = new Deduplicator();
  const iterators = streams.map(async function* (stream) {
    yield* stream;
  });
  const heads = await Promise.all(iterators.map(async (iterator) => (await iterator.next()).value));
  for (;;) {
    const times = heads.map((head) => head?.time ?? Infinity);
    const stream = times.indexOf(Math.min(...times));
    const batch = heads[stream];
    if (!batch) return;
    yield { ...batch, samples: batch.samples.flatMap((each) => links.take(stream, each) ?? []) };
    if (!(heads[stream] = (await iterators[stream].next()).value)) links.ended.add(stream);
  }
}

function combineRanges(parts: readonly (readonly [host: string, range: RangeFigures])[]): RangeFigures {
  const ranges = parts.map(([, range]) => range);
  const sum = (key: 'count' | 'unclosed' | 'cut' | 'seconds' | 'openSeconds'): number =>
    ranges.reduce((total, range) => total + range[key], 0);
  return {
    ...ranges[0],
    ...{ count: sum('count'), unclosed: sum('unclosed'), seconds: sum('seconds'), openSeconds: sum('openSeconds') },
    cut: sum('cut'),
    duration: poolSpreads(ranges.map(({ duration }) => duration)),
    isEstimate: ranges.some(({ isEstimate }) => isEstimate),
    links: parts.flatMap(([host, { links }]) => links.map((link) => ({ host, ...link }))),
    switches: parts.flatMap(([host, { switches }]) => switches.map((each) => ({ host, ...each }))),
  };
}

/** Ranges of the same name become one, with the links of every machine. */
export function combineRuns(byHost: ReadonlyMap<string, RunFigures>): RunFigures {
  const runs = [...byHost.values()];
  if (runs.length === 1) return runs[0];
  const byName = new Map<string, [string, RangeFigures][]>();
  for (const [host, run] of byHost) {
    for (const range of hasRanges(run) ? run.ranges : [])
      entryOf(byName, `${range.domain}\0${range.name}`, () => []).push([host, range]);
  }
  const whole = combineRanges([...byHost].map(([host, run]) => [host, run.whole]));
  const ranges = [...byName.values()].map(combineRanges).sort((a, b) => b.seconds - a.seconds);
  const any = (key: 'simulated' | 'hasOverlaps' | 'hadOtherSamplers'): boolean => runs.some((run) => run[key]);
  return {
    ...{
      simulated: any('simulated'),
      whole,
      ranges: ranges.length > 0 ? ranges : [whole],
      hasOverlaps: any('hasOverlaps'),
    },
    droppedRanges: runs.reduce((sum, { droppedRanges }) => sum + droppedRanges, 0),
    hadOtherSamplers: any('hadOtherSamplers'),
  };
}
