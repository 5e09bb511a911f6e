import { Analysis, type Summary } from '../../analysis/analysis.js';
import { type Gap, GapFinder } from '../../analysis/gaps.js';
import type { Batch, FabricEvent } from '../../model/batch.js';
import { isDrawn } from '../../model/field.js';
import type { Samples } from '../../model/samples.js';
import type { Series, Table } from '../../model/table.js';
import type { Excerpt } from '../../recording/excerpt.js';
import { entryOf } from '../../support/collections.js';

const MAX_EVENTS_OF_A_KIND = 200;
const MAX_GAPS = 100;

/** What one series did, for choosing what to draw. Times are on the recording's clock. */
export class Extremes {
  first = NaN;
  low = Infinity;
  high = -Infinity;

  /** When it first differed from `first`. */
  changedAt = NaN;

  constructor(
    /** Not the table itself, which would keep every process that it ever listed. */
    readonly table: Pick<Table, 'title' | 'simulated' | 'interval' | 'chip'>,
    readonly series: Series,
  ) {}

  add(samples: Samples, index: number): void {
    for (let window = 0; window < samples.count; window++) {
      const value = samples.value(window, index);
      if (value === undefined) continue;
      if (Number.isNaN(this.first)) this.first = value;
      else if (value !== this.first && Number.isNaN(this.changedAt)) this.changedAt = samples.end[window];
      if (value < this.low) this.low = value;
      if (value > this.high) this.high = value;
    }
  }
}

/** What a first reading of a recording finds. It grows with the number of series, not of samples. */
export class Survey {
  /** By series key, for those that can be drawn. */
  readonly extremes = new Map<string, Extremes>();
  /** The first of each kind. */
  readonly events: FabricEvent[] = [];
  readonly eventCounts = new Map<FabricEvent['kind'], number>();
  /** The longest, longest first. */
  gaps: Gap[] = [];
  gapCount = 0;
  simulated = false;
  private readonly gapFinder = new GapFinder();

  private constructor(readonly analysis: Analysis) {}

  static async of(excerpt: Excerpt): Promise<Survey> {
    const survey = new Survey(new Analysis(excerpt.start));
    for await (const batch of excerpt) survey.add(batch);
    survey.addGaps(survey.gapFinder.finish(excerpt.end));
    return survey;
  }

  get summary(): Summary {
    return this.analysis.summary();
  }

  private add(batch: Batch): void {
    this.analysis.write(batch);
    this.addGaps(this.gapFinder.add(batch));
    for (const event of batch.events) {
      const count = (this.eventCounts.get(event.kind) ?? 0) + 1;
      this.eventCounts.set(event.kind, count);
      if (count <= MAX_EVENTS_OF_A_KIND) this.events.push(event);
    }
    for (const samples of batch.samples) {
      const { table } = samples;
      this.simulated ||= table.simulated;
      table.series.forEach((series, index) => {
        if (isDrawn(series.field)) this.extremesOf(table, series).add(samples, index);
      });
    }
  }

  private extremesOf({ title, simulated, interval, chip }: Table, series: Series): Extremes {
    return entryOf(this.extremes, series.key, () => new Extremes({ title, simulated, interval, chip }, series));
  }

  private addGaps(gaps: readonly Gap[]): void {
    if (gaps.length === 0) return;
    this.gapCount += gaps.length;
    this.gaps = [...this.gaps, ...gaps].sort((a, b) => b.end - b.start - (a.end - a.start)).slice(0, MAX_GAPS);
  }
}
