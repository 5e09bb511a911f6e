import type { Batch } from '../model/batch.js';
import { HEALTH_SOURCE } from '../model/health.js';
import type { Range } from '../model/range.js';
import { pick, type Samples } from '../model/samples.js';
import type { Table } from '../model/table.js';
import { Failure, UsageError } from '../support/errors.js';
import { formatDuration, MILLISECOND, SECOND } from '../support/time.js';
import { Recording } from './recording.js';
import type { Moment, Selection } from './selection.js';
import { type Narrowed, SeriesFilter } from './series-filter.js';

/** A window or event is in a batch within this time of its end. */
const MAX_LAG = 10 * SECOND;

function cut(samples: Samples, { table, indexes }: Narrowed, from: number, to: number): Samples | undefined {
  const first = samples.end.findIndex((time) => time > from);
  const last = samples.end.findLastIndex((time) => time <= to);
  return first < 0 || last < first ? undefined : pick(samples, table, indexes, first, last);
}

/** One that goes on past `to` is open there. */
function cutRanges(ranges: readonly Range[], from: number, to: number): Range[] {
  return ranges
    .filter(({ start, end }) => end > from && start <= to)
    .map((range) => (range.start < from ? { ...range, start: from } : range))
    .map((range) => (range.end > to ? { ...range, end: to, isOpen: true } : range));
}

/**
 * The selected part of a recording: the windows that end after `from`, up to and including `to`.
 * Iterate over it once. That ends with a Failure if the selection proves to name something that is not there.
 */
export class Excerpt implements AsyncIterable<Batch> {
  /** Where it begins, on the recording's monotonic clock. */
  readonly start: number;
  /** How far it has been read. */
  end: number;
  private readonly from: number;
  private readonly to: number;
  private readonly filter: SeriesFilter;

  private constructor(
    readonly recording: Recording,
    private readonly selection: Selection,
    private readonly keepsHealth: boolean,
  ) {
    const { filters, from, to } = selection;
    const timeOf = ({ since, time }: Moment): number =>
      time + (since === 'start' ? recording.start : -recording.wallClockOffset);
    this.from = from && timeOf(from) > recording.start ? timeOf(from) : -Infinity;
    this.to = to ? timeOf(to) : Infinity;
    this.end = this.start = Math.max(this.from, recording.start);
    this.filter = new SeriesFilter(filters, keepsHealth);
  }

  static async open(path: string, selection: Selection, { keepsHealth = true } = {}): Promise<Excerpt> {
    const excerpt = new Excerpt(await Recording.open(path), selection, keepsHealth);
    if (excerpt.to > excerpt.start) return excerpt;
    await excerpt.recording.close();
    throw new UsageError(
      `--to must be later than --from, and than ${excerpt.dateOf(excerpt.recording.start)}, when the recording began.`,
    );
  }

  get isFiltered(): boolean {
    return !this.filter.isEmpty;
  }

  /** The same part, to be read once more. */
  reopen(): Promise<Excerpt> {
    return Excerpt.open(this.recording.path, this.selection, { keepsHealth: this.keepsHealth });
  }

  /** As ISO 8601, in UTC. */
  dateOf(time: number): string {
    return new Date((time + this.recording.wallClockOffset) / MILLISECOND).toISOString();
  }

  async *[Symbol.asyncIterator](): AsyncIterator<Batch> {
    const { recording, filter, from, to } = this;
    let [allTables, tables]: (readonly Table[])[] = [[], []];
    let [hasSamples, lastTime] = [false, recording.start];
    for await (const batch of recording) {
      lastTime = batch.time;
      if (batch.time > to + MAX_LAG) break;
      if (batch.tables !== allTables) {
        allTables = batch.tables;
        tables = allTables.flatMap((table) => filter.narrow(table)?.table ?? []);
        // All switches are there from the first batch that has any, so a wrong one need not wait for the end.
        if (allTables.some(({ chip }) => chip)) filter.checkSwitches();
      }
      const samples = batch.samples.flatMap((each) => {
        const narrowed = filter.narrow(each.table);
        return (narrowed && cut(each, narrowed, from, to)) ?? [];
      });
      const events = batch.events.filter((event) => event.time > from && event.time <= to && filter.wantsEvent(event));
      const ranges = batch.ranges && cutRanges(batch.ranges, from, to);
      const others = events.length + (ranges?.length ?? 0);
      hasSamples ||= samples.some(({ table }) => table.source !== HEALTH_SOURCE || filter.namesHealth);
      // Passing over what comes before the first wanted samples lets a replay of nothing fail at once.
      if (!hasSamples && !filter.isEmpty && others === 0) continue;
      if ((batch.time <= from || batch.time > to) && samples.length + others === 0) continue;
      this.end = Math.max(this.end, Math.min(batch.time, to));
      yield { ...batch, tables, samples, events, ...(ranges && { ranges }) };
    }
    filter.checkNames();
    if (hasSamples || (filter.isEmpty && this.end > this.start)) return;
    const span = `from ${this.dateOf(recording.start)} for ${lastTime > to ? 'over ' : ''}${formatDuration(lastTime - recording.start)}`;
    throw new Failure(`No samples are selected. The recording runs ${span}: check the time range and filters.`);
  }
}
