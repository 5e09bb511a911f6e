import type { Batch, FabricEvent } from '../model/batch.js';
import type { Samples } from '../model/samples.js';
import type { Series, Table } from '../model/table.js';
import { isDrawn } from '../recording/drawn.js';
import type { Excerpt } from '../recording/excerpt.js';
import { type Gap, GapFinder } from '../recording/gaps.js';
import { HEALTH_FIELDS } from '../session/health-fields.js';
import { type Summary, SummarySink } from '../sinks/summary.js';

/** A link counts as saturated from this share of its capacity. */
export const SATURATION = 0.9;
const MOST_EVENTS_OF_A_KIND = 200;
const MOST_GAPS = 100;

/** What one series did. Times are on the recording's clock. */
export class Extremes {
  first = NaN;
  low = Infinity;
  high = -Infinity;
  highAt = NaN;
  /** When it first differed from `first`. */
  changedAt = NaN;
  measuredTime = 0;
  saturatedTime = 0;
  saturatedAt = NaN;

  constructor(
    /** Not the table itself, which would keep every process that it ever listed. */
    readonly table: Pick<Table, 'title' | 'simulated' | 'interval'>,
    readonly series: Series,
  ) {}

  add(samples: Samples, index: number): void {
    const { field, direction } = this.series;
    const limit = field.role === 'utilization' && direction ? SATURATION : Infinity;
    for (let window = 0; window < samples.count; window++) {
      const value = samples.value(window, index);
      if (value === undefined) continue;
      const end = samples.end[window];
      const length = end - samples.start[window];
      if (Number.isNaN(this.first)) this.first = value;
      else if (value !== this.first && Number.isNaN(this.changedAt)) this.changedAt = end;
      if (value < this.low) this.low = value;
      if (value > this.high) [this.high, this.highAt] = [value, end];
      this.measuredTime += length;
      if (value < limit) continue;
      if (this.saturatedTime === 0) this.saturatedAt = end;
      this.saturatedTime += length;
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
  /** Batches that the recording's own sink was too slow for. */
  droppedBatches = 0;
  private readonly totals = new SummarySink();
  private readonly gapFinder = new GapFinder();

  static async of(excerpt: Excerpt): Promise<Survey> {
    const survey = new Survey();
    for await (const batch of excerpt) survey.add(batch);
    survey.addGaps(survey.gapFinder.finish(excerpt.end));
    return survey;
  }

  get summary(): Summary {
    return this.totals.summary();
  }

  private add(batch: Batch): void {
    this.totals.write(batch);
    this.addGaps(this.gapFinder.add(batch));
    for (const event of batch.events) {
      const count = (this.eventCounts.get(event.kind) ?? 0) + 1;
      this.eventCounts.set(event.kind, count);
      if (count <= MOST_EVENTS_OF_A_KIND) this.events.push(event);
    }
    for (const samples of batch.samples) {
      const { table } = samples;
      this.simulated ||= table.simulated;
      table.series.forEach((series, index) => {
        if (isDrawn(series.field)) this.extremesOf(table, series).add(samples, index);
        else if (series.field.name === HEALTH_FIELDS.sinkDrops.name && series.labels.sink === 'file') {
          this.droppedBatches = samples.value(samples.count - 1, index) ?? 0;
        }
      });
    }
  }

  private extremesOf({ title, simulated, interval }: Table, series: Series): Extremes {
    let extremes = this.extremes.get(series.key);
    if (!extremes) this.extremes.set(series.key, (extremes = new Extremes({ title, simulated, interval }, series)));
    return extremes;
  }

  private addGaps(gaps: readonly Gap[]): void {
    if (gaps.length === 0) return;
    this.gapCount += gaps.length;
    this.gaps = [...this.gaps, ...gaps].sort((a, b) => b.end - b.start - (a.end - a.start)).slice(0, MOST_GAPS);
  }
}
