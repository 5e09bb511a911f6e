import { join } from 'node:path';
import type { Batch } from '../../model/batch.js';
import { Failure, UsageError } from '../../support/errors.js';
import { counted } from '../../support/text.js';
import { isoDate, localDate, localZone } from '../dates.js';
import { MAX_LAG } from '../format.js';
import type { Machine } from '../machine.js';
import { TableReader } from '../notes.js';
import { NoBatches, type Recorded, Recording } from '../recording.js';
import type { Selection } from '../selection.js';
import { chooseDays, describeSpan, type Span, wallTimeOf } from '../span.js';
import { Joiner } from './joiner.js';
import { endOf, type Listed, listHistory, Snapshot } from './snapshot.js';

const MAX_LISTED_FAULTS = 3;

/** On the wall clock. */
interface Bounds {
  readonly from: number;
  readonly to: number;
}

/** The segments of a folder that a span touches, read as one recording. A segment that cannot be read is a gap. */
export class History implements Recorded {
  readonly path: string;
  /** Where the span begins, or the data if that is later. */
  start = NaN;
  wallClockOffset = NaN;
  readonly machine: Promise<Machine | undefined>;
  private settleMachine: (machine: Machine | undefined) => void = () => undefined;
  private readonly tableReader = new TableReader();
  private readonly faults: string[] = [];
  private readonly unread: Iterator<Listed, undefined>;
  private current: { readonly segment: Listed; readonly recording: Recording } | undefined;

  private constructor(
    private readonly snapshot: Snapshot,
    private readonly bounds: Bounds,
    private readonly ownsSnapshot: boolean,
  ) {
    this.path = snapshot.folder;
    this.unread = snapshot.segments.values();
    this.machine = new Promise((resolve) => (this.settleMachine = resolve));
  }

  /** Also gives the span, all on the wall clock. Throws a Failure unless the history has something in it. */
  static async open(folder: string, selection: Selection): Promise<[History, Span]> {
    const { segments } = listHistory(folder);
    const [began, ended] = [segments[0].start, endOf(folder, segments[segments.length - 1])];
    const chosen = chooseDays(selection, { began, ended });
    const [from, to] = [chosen.from, chosen.to].map(
      (moment) => moment && { ...moment, since: '1970' as const, time: wallTimeOf(moment, began) },
    );
    const bounds = { from: from?.time ?? -Infinity, to: to?.time ?? Infinity };
    if (bounds.to <= bounds.from)
      throw new UsageError(`--to must be later than --from, which is ${isoDate(bounds.from)}.`);

    const touched = segments.filter(({ start, end }) => start <= bounds.to && end > bounds.from);
    const history = new History(new Snapshot(folder, touched), bounds, true);
    if (await history.begin()) return [history, { from, to }];
    const extent = `It runs from ${localDate(began)} to ${localDate(ended)}, in ${localZone(began, ended)}`;
    const advice = `${extent}: "lanescope history" lists its parts.`;
    const lines = [
      `${folder} has no samples for that time.`,
      describeSpan({ from, to }, began),
      history.notice,
      advice,
    ];
    throw new Failure(lines.filter(Boolean).join(' '));
  }

  get notice(): string | undefined {
    const more = this.faults.length - MAX_LISTED_FAULTS;
    const rest = more > 0 && `And so on for ${counted(more, 'more segment')}.`;
    return (
      [...this.faults.slice(0, MAX_LISTED_FAULTS), rest, this.tableReader.notice].filter(Boolean).join(' ') || undefined
    );
  }

  async *[Symbol.asyncIterator](): AsyncIterator<Batch> {
    const joiner = new Joiner();
    try {
      while (this.current) {
        const { segment, recording } = this.current;
        void recording.machine.then((machine) => {
          if (machine) this.settleMachine(machine);
        });
        try {
          for await (const batch of recording) {
            yield joiner.join(batch, segment);
            if (batch.time + batch.wallClockOffset > this.bounds.to + MAX_LAG) break;
          }
          const cut = recording.isCut && segment.state === 'closed' && 'Its end is missing.';
          if (recording.faults || cut) this.faults.push(`${segment.name}: ${recording.faults || String(cut)}`);
        } catch (error) {
          this.leaveOut(error);
        }
        await this.advance();
      }
    } finally {
      this.settleMachine(undefined);
    }
  }

  checkRereadable(): Promise<void> {
    return Promise.resolve();
  }

  /** Until this one is closed, the other also gets what the writer has removed since. */
  async reopen(): Promise<History> {
    const history = new History(this.snapshot, this.bounds, false);
    if (await history.begin()) return history;
    throw new Failure(`That part of ${this.path} was removed while it was being read. Choose a later one.`);
  }

  close(): Promise<void> {
    this.settleMachine(undefined);
    if (this.ownsSnapshot) this.snapshot.release();
    return Promise.resolve();
  }

  /** False, and closed, if there is nothing to read. */
  private async begin(): Promise<boolean> {
    await this.advance();
    if (!this.current) return this.close().then(() => false);
    const { start, wallClockOffset } = this.current.recording;
    this.start = Math.max(start, this.bounds.from - wallClockOffset);
    this.wallClockOffset = wallClockOffset;
    return true;
  }

  private async advance(): Promise<void> {
    for (let segment; (segment = this.unread.next().value);) {
      if (segment.twin) {
        this.faults.push(`${segment.name} is left out: ${segment.twin} has its number. Are two histories mixed here?`);
        continue;
      }
      const content = this.snapshot.read(segment);
      try {
        if (!content) throw new Failure(`${segment.name} was removed before it could be read.`);
        this.current = {
          segment,
          recording: await Recording.ofSegment(join(this.path, segment.name), content, this.tableReader),
        };
        return;
      } catch (error) {
        if (!(error instanceof NoBatches) || segment.state === 'closed') this.leaveOut(error);
      }
    }
    this.current = undefined;
  }

  private leaveOut(error: unknown): void {
    if (!(error instanceof Failure)) throw error;
    // Its cause, without a remedy that is meant for a single file.
    this.faults.push(`${error.message.replace(join(this.path, '/'), '').split('. ')[0].replace(/\.$/, '')}.`);
  }
}
