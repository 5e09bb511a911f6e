import { stat } from 'node:fs/promises';
import type { Batch } from '../model/batch.js';
import { HEALTH_SOURCE } from '../model/health.js';
import type { Range } from '../model/range.js';
import { pick, type Samples } from '../model/samples.js';
import type { Table } from '../model/table.js';
import { Failure, UsageError } from '../support/errors.js';
import { MILLISECOND } from '../support/time.js';
import { formatSpan } from './dates.js';
import { MAX_LAG } from './format.js';
import { History } from './history/history.js';
import type { Moment } from './moments.js';
import { earliestTime, type Recorded, Recording } from './recording.js';
import type { Filters, Selection } from './selection.js';
import { type Narrowed, SeriesFilter } from './series-filter.js';
import { chooseDays, describeSpan, type Span, spanFlags } from './span.js';

function cut(samples: Samples, { table, indexes }: Narrowed, from: number, to: number): Samples | undefined {
  const first = samples.end.findIndex((time) => time > from);
  const last = samples.end.findLastIndex((time) => time <= to);
  return first < 0 || last < first ? undefined : pick(samples, table, indexes, first, last);
}

/** One that goes on past `to` is open there. */
function cutRanges(ranges: readonly Range[], from: number, to: number): Range[] {
  return ranges
    .filter(({ start, end }) => end > from && start <= to)
    .map((range) => (range.start < from ? { ...range, start: from, isCut: true } : range))
    .map((range) => (range.end > to ? { ...range, end: to, isOpen: true, isCut: true } : range));
}

async function openRecorded(path: string, selection: Selection): Promise<[Recorded, Span]> {
  if ((await stat(path).catch(() => undefined))?.isDirectory()) return History.open(path, selection);
  const recording = await Recording.open(path);
  try {
    return [recording, chooseDays(selection, { began: recording.start + recording.wallClockOffset })];
  } catch (error) {
    await recording.close();
    throw error;
  }
}

/**
 * The selected part of a recording or a history: the windows that end after `from`, up to and including `to`.
 * Iterate over it once. That ends with a Failure if the selection proves to name something that is not there.
 */
export class Excerpt implements AsyncIterable<Batch> {
  /** Where it begins, on the recording's monotonic clock. */
  readonly start: number;
  /** How far it has been read. */
  end: number;
  private readonly filter: SeriesFilter;
  /** Each time from which the wall clock had another offset, as far as it has been read. */
  private readonly clockSteps: (readonly [time: number, offset: number])[];

  private constructor(
    readonly recording: Recorded,
    private readonly span: Span,
    private readonly filters: Filters,
    private readonly keepsHealth: boolean,
  ) {
    this.end = this.start = Math.max(this.bounds(recording)[0], recording.start);
    this.filter = new SeriesFilter(filters, keepsHealth);
    this.clockSteps = [[-Infinity, recording.wallClockOffset]];
  }

  /** The path is that of a recording, which may be compressed, or of a history's folder. */
  static async open(path: string, selection: Selection, { keepsHealth = true } = {}): Promise<Excerpt> {
    const excerpt = new Excerpt(...(await openRecorded(path, selection)), selection.filters, keepsHealth);
    const { recording } = excerpt;
    if (recording instanceof History || excerpt.bounds(recording)[1] > excerpt.start) return excerpt;
    await recording.close();
    const rule = `--to must be later than --from, and than ${excerpt.dateOf(recording.start)}, when the recording began.`;
    throw new UsageError(excerpt.withSpan(rule));
  }

  get isFiltered(): boolean {
    return !this.filter.isEmpty;
  }

  /** One line for the user, if a day, a time zone or the present time went into the span. */
  get spanNotice(): string | undefined {
    return describeSpan(this.span, this.recording.start + this.recording.wallClockOffset);
  }

  /** After reading: `--from` and `--to` for another process to get the same span, although a history has grown. */
  get spanFlags(): string[] {
    const ended: Moment = { since: '1970', time: this.wallTimeOf(this.end) + MILLISECOND };
    return spanFlags({ ...this.span, to: this.span.to ?? (this.recording instanceof History ? ended : undefined) });
  }

  /** The same part, to be read once more. Call it before this one's recording is closed. */
  async reopen(): Promise<Excerpt> {
    return new Excerpt(await this.recording.reopen(), this.span, this.filters, this.keepsHealth);
  }

  /** As ISO 8601, in UTC. */
  dateOf(time: number): string {
    return new Date(this.wallTimeOf(time) / MILLISECOND).toISOString();
  }

  async *[Symbol.asyncIterator](): AsyncIterator<Batch> {
    const { recording, filter, clockSteps } = this;
    let [from, to] = this.bounds(recording);
    let [allTables, tables]: (readonly Table[])[] = [[], []];
    let [hasSamples, lastTime] = [false, recording.start];
    for await (const batch of recording) {
      lastTime = batch.time;
      if (batch.wallClockOffset !== clockSteps[clockSteps.length - 1][1]) {
        clockSteps.push([earliestTime([batch], { withEvents: false }), batch.wallClockOffset]);
        // A history lasts through restarts and steps of the clock, and chooses its own segments to fit.
        if (recording instanceof History) [from, to] = this.bounds(batch);
      }
      if (batch.time > to + MAX_LAG && !(recording instanceof History)) break;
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
    const length = `${lastTime > to ? 'over ' : ''}${formatSpan(lastTime - recording.start)}`;
    const extent =
      recording instanceof History
        ? 'Check the time range and filters: "lanescope history" lists what the history holds.'
        : `The recording runs from ${this.dateOf(recording.start)} for ${length}: check the time range and filters.`;
    throw new Failure(this.withSpan(`No samples are selected. ${extent}`));
  }

  /** `from` and `to` on the monotonic clock. */
  private bounds({ wallClockOffset }: Pick<Batch, 'wallClockOffset'>): [from: number, to: number] {
    const { span, recording } = this;
    const timeOf = ({ since, time }: Moment): number => time + (since === 'start' ? recording.start : -wallClockOffset);
    const from = span.from ? timeOf(span.from) : -Infinity;
    // From the very start of a file, windows of no length count too.
    return [
      from > recording.start || recording instanceof History ? from : -Infinity,
      span.to ? timeOf(span.to) : Infinity,
    ];
  }

  private wallTimeOf(time: number): number {
    return time + (this.clockSteps.findLast(([since]) => since <= time)?.[1] ?? NaN);
  }

  private withSpan(message: string): string {
    return [message, this.spanNotice].filter(Boolean).join(' ');
  }
}
