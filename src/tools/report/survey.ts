import type { Analysis, Summary } from '../../analysis/analysis.js';
import { type Gap, GapFinder } from '../../analysis/gaps.js';
import { LinkFinder, type LinkWindows } from '../../analysis/link-windows.js';
import { RangeAnalysis } from '../../analysis/range-analysis.js';
import type { RunFigures } from '../../analysis/range-figures.js';
import type { Batch, FabricEvent } from '../../model/batch.js';
import type { Table } from '../../model/table.js';
import type { Excerpt } from '../../recording/excerpt.js';
import { entryOf } from '../../support/collections.js';
import { type Column, columnsOf } from './columns.js';
import { Extremes, Sampling } from './extremes.js';
import { GapCauses } from './gap-causes.js';
import { RangeCounts } from './range-bars.js';

const MAX_EVENTS_OF_A_KIND = 500;
const MAX_GAPS = 1000;

export interface ExplainedGap extends Gap {
  readonly samplings: readonly Sampling[];
  readonly cause: string;
}

interface TablePlan {
  readonly columns: readonly Column[];
  readonly extremes: readonly Extremes[];
  readonly samplings: readonly Sampling[];
}

/** What a first reading of a recording finds. It grows with the number of series, not of samples. */
export class Survey {
  /** By series key, for those that can be drawn. */
  readonly extremes = new Map<string, Extremes>();
  /** The first of each kind. */
  readonly events: FabricEvent[] = [];
  readonly eventCounts = new Map<FabricEvent['kind'], number>();
  /** Each time from which the wall clock had another offset. */
  readonly clockSteps: { time: number; offset: number }[] = [];
  readonly rangeCounts = new RangeCounts();
  /** The longest, longest first. */
  gaps: ExplainedGap[] = [];
  gapCount = 0;
  simulated = false;
  summary!: Summary;
  run!: RunFigures;
  /** The time of its last batch: a recording may have grown by the second reading. */
  lastBatch = -Infinity;
  private readonly links = new LinkFinder();
  private readonly gapFinder = new GapFinder();
  private readonly gapCauses = new GapCauses();
  private readonly plans = new WeakMap<Table, TablePlan>();

  private constructor(readonly analysis: Analysis) {}

  static async of(excerpt: Excerpt): Promise<Survey> {
    // The survey does not keep it: its sums for each range and link would stay in memory through the second reading.
    const ranges = new RangeAnalysis({ from: excerpt.start });
    const survey = new Survey(ranges.run);
    for await (const batch of excerpt) {
      ranges.write(batch);
      survey.add(batch);
    }
    survey.finish(ranges.finish(), excerpt.end);
    return survey;
  }

  private add(batch: Batch): void {
    const { time, wallClockOffset: offset } = batch;
    if (offset !== this.clockSteps.at(-1)?.offset) this.clockSteps.push({ time: Math.max(this.lastBatch, 0), offset });
    this.lastBatch = time;
    for (const samples of batch.samples) this.addWindows(this.links.read(samples));
    this.rangeCounts.add(batch);
    this.gapCauses.add(batch);
    this.addGaps(this.gapFinder.add(batch));
    for (const event of batch.events) {
      const count = (this.eventCounts.get(event.kind) ?? 0) + 1;
      this.eventCounts.set(event.kind, count);
      if (count <= MAX_EVENTS_OF_A_KIND) this.events.push(event);
    }
  }

  private finish(run: RunFigures, end: number): void {
    this.run = run;
    this.summary = this.analysis.summary();
    this.rangeCounts.finish();
    this.addGaps(this.gapFinder.finish(end));
    this.keepLongestGaps();
    this.gaps = this.gaps.map((gap) => ({
      ...gap,
      cause: gap.cause || this.gapCauses.inferred(gap),
    }));
  }

  private addWindows(windows: LinkWindows): void {
    const { samples } = windows;
    const { columns, extremes, samplings } = entryOf(this.plans, samples.table, () => this.planOf(windows));
    this.simulated ||= samples.table.simulated;
    for (const sampling of samplings) sampling.add(samples);
    columns.forEach((column, at) => extremes[at].add(samples, column));
  }

  private planOf(windows: LinkWindows): TablePlan {
    const { table } = windows.samples;
    const columns = columnsOf(windows);
    const sampling = new Sampling(table);
    const extremes = columns.map(({ series }) =>
      entryOf(this.extremes, series.key, () => new Extremes(sampling, series)),
    );
    columns.forEach(({ rate: index }, at) => {
      const rate = index === undefined ? undefined : this.extremes.get(table.series[index].key);
      if (extremes[at].sampling === sampling && rate?.sampling === sampling) extremes[at].proportionalTo = rate;
    });
    return { columns, extremes, samplings: [...new Set(extremes.map((each) => each.sampling))] };
  }

  private addGaps(gaps: readonly Gap[]): void {
    this.gapCount += gaps.length;
    for (const gap of gaps) {
      const samplings = this.plans.get(gap.table)?.samplings ?? [];
      this.gaps.push({ ...gap, samplings, cause: this.gapCauses.told(gap) ?? '' });
    }
    if (this.gaps.length > 2 * MAX_GAPS) this.keepLongestGaps();
  }

  private keepLongestGaps(): void {
    this.gaps = this.gaps.sort((a, b) => b.end - b.start - (a.end - a.start)).slice(0, MAX_GAPS);
  }
}
