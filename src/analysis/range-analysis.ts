import type { Batch } from '../model/batch.js';
import { OpenRanges, type Range } from '../model/range.js';
import type { Sink } from '../model/sink.js';
import { DIRECTIONS, type Table } from '../model/table.js';
import { entryOf } from '../support/collections.js';
import { SECOND } from '../support/time.js';
import { Analysis } from './analysis.js';
import { Intervals } from './intervals.js';
import type { LinkWindows, Subject } from './link-windows.js';
import { type LinkFigures, MIN_WINDOWS, type RangeFigures, type RunFigures, WHOLE_RUN } from './range-figures.js';
import { RangeSums } from './range-sums.js';
import { Routes } from './routes.js';
import type { Tally } from './tally.js';

/** Windows wait this long, so that the ranges in them and the window after them have come. */
const DELAY = SECOND;
/** A window comes within this time of its end. */
const MAX_LAG = 5 * SECOND;
/** These bound memory. Further names are dropped and counted. */
const MAX_NAMES = 4096;
const MAX_NAMES_TIMES_LINKS = 50_000;

export interface RangeOptions {
  /** Time before this is left out. */
  readonly from?: number;
  /** Only the ranges for which this holds. */
  readonly wants?: (range: Pick<Range, 'name' | 'domain'>) => boolean;
  /** Also gather each link's spread between the instances of a range. */
  readonly perInstance?: boolean;
  /** False if no ranges will come. It then keeps no samples. */
  readonly hasRanges?: boolean;
}

/** The analysis of one machine's batches, by range name. It holds only the last few seconds of them. */
export class RangeAnalysis implements Sink {
  readonly run: Analysis;
  /** By domain, then name. */
  private readonly byName = new Map<string, Map<string, RangeSums>>();
  private readonly all: RangeSums[] = [];
  private readonly whole = new RangeSums(WHOLE_RUN, '');
  private readonly anyOpen = new Intervals();
  private readonly open = new OpenRanges();
  private readonly livePorts = new Map<string, number | undefined>();
  private readonly folded = new WeakMap<Table, LinkWindows>();
  private waiting: LinkWindows[] = [];
  private maxInterval = 0;
  private droppedRanges = 0;

  constructor(private readonly options: RangeOptions = {}) {
    this.run = new Analysis(options.from);
  }

  write(batch: Batch): void {
    for (const windows of this.run.add(batch)) {
      const { table, count } = windows.samples;
      if (windows.columns.length + windows.newErrors.length === 0) continue;
      if (this.options.hasRanges !== false) this.waiting.push(windows);
      this.maxInterval = Math.max(this.maxInterval, table.interval);
      if (table.chip) this.livePorts.set(table.device, table.chip.livePorts);
      for (let window = 0; table.chip && window < count; window++) this.whole.addRoutes(windows, window, 1);
    }
    this.droppedRanges += batch.droppedRanges ?? 0;
    if (batch.ranges) this.addRanges(batch.ranges);
    this.foldUntil(batch.time - DELAY);
    for (const { intervals } of [...this.all, { intervals: this.anyOpen }])
      intervals.forget(batch.time - MAX_LAG - this.maxInterval * 2);
  }

  /** Call once, after the last batch. */
  finish(): RunFigures {
    this.foldUntil(Infinity);
    for (const range of this.open.remaining) this.sumsOf(range)?.addInstance(range);
    const { seconds, whole: tally } = this.run;
    Object.assign(this.whole, { count: 1, time: seconds * SECOND }).durations.add(seconds);
    const whole = this.figuresOf(this.whole, tally, seconds);
    const ranges = this.all.map((sums) => this.figuresOf(sums, sums.tally, sums.intervals.length / SECOND));
    return {
      simulated: whole.links.some(({ simulated }) => simulated),
      whole,
      ranges: ranges.length > 0 ? ranges.sort((a, b) => b.seconds - a.seconds) : [whole],
      hasOverlaps: this.all.reduce((sum, { time }) => sum + time, 0) > this.anyOpen.length * 1.001,
      droppedRanges: this.droppedRanges,
      hadOtherSamplers: [...this.run.switches.values()].some(({ hadOtherSamplers }) => hadOtherSamplers),
    };
  }

  private addRanges(ranges: readonly Range[]): void {
    this.open.ended(ranges);
    for (const range of ranges.toSorted((a, b) => a.start - b.start)) {
      const sums = range.isMark ? undefined : this.sumsOf(range);
      if (!sums) continue;
      sums.intervals.add(range.start, range.end);
      this.anyOpen.add(range.start, range.end);
      if (!range.isOpen) sums.addInstance(range);
    }
  }

  private sumsOf(range: Range): RangeSums | undefined {
    const { name, domain } = range;
    const known = this.byName.get(domain)?.get(name);
    if (known || this.options.wants?.(range) === false) return known;
    if (this.all.length >= Math.min(MAX_NAMES, Math.max(MAX_NAMES_TIMES_LINKS / this.run.links.subjects.size, 32))) {
      if (!range.isOpen) this.droppedRanges++;
      return undefined;
    }
    const sums = new RangeSums(name, domain, this.options.perInstance);
    entryOf(this.byName, domain, () => new Map()).set(name, sums);
    this.all.push(sums);
    return sums;
  }

  private foldUntil(time: number): void {
    const { waiting } = this;
    this.waiting = waiting.filter((windows, index) => {
      const { table, end, count } = windows.samples;
      if (end[count - 1] > time) return true;
      if (this.all.length > 0) {
        const after = waiting.find(({ samples }, at) => at > index && samples.table === table);
        const near = { windows, before: this.folded.get(table), after };
        for (const sums of this.all) sums.fold(near);
      }
      this.folded.set(table, windows);
      return false;
    });
  }

  private figuresOf(sums: RangeSums, tally: Tally, openSeconds: number): RangeFigures {
    sums.finish();
    const { name, domain, count, unclosed, cut } = sums;
    const subjects = [...this.run.links.subjects.values()];
    const links = subjects.flatMap((subject) => linksOf(subject, sums, tally, openSeconds));
    const switches = [...this.livePorts].flatMap(([device, livePorts]) => {
      const ports = subjects.filter(
        (each) => each.device === device && each.link?.kind === 'switch-port' && each.flows.receive,
      );
      return ports.length > 0
        ? (sums.routes.get(device) ?? new Routes()).figures(ports, livePorts, tally, openSeconds)
        : [];
    });
    const seconds = sums.time / SECOND;
    const busiest = links.reduce<LinkFigures | undefined>(
      (most, each) => (most && most.bytes >= each.bytes ? most : each),
      undefined,
    );
    const isEstimate = seconds / count < MIN_WINDOWS * (busiest?.windowSeconds ?? 0);
    return {
      name,
      domain,
      count,
      unclosed,
      cut,
      seconds,
      openSeconds,
      duration: sums.durations.spread,
      isEstimate,
      links,
      switches,
    };
  }
}

function linksOf(of: Subject, { spreads }: RangeSums, tally: Tally, seconds: number): LinkFigures[] {
  const figures = tally.figuresOf(of, seconds);
  const { source, device, title, subject, simulated, link, newErrors } = figures;
  return DIRECTIONS.flatMap((direction) => {
    const [flow, own] = [of.flows[direction], figures[direction]];
    if (!flow || !own || own.measuredSeconds + own.bytes === 0) return [];
    const spread = spreads.get(flow);
    return {
      source,
      device,
      port: link?.port ?? null,
      direction,
      kind: link?.kind,
      role: link?.role,
      peer: link?.peer,
      title,
      subject,
      simulated,

      measuredRatio: Math.min(own.measuredSeconds / seconds, 1),
      saturatedRatio: own.saturatedSeconds && own.saturatedSeconds / seconds,
      newErrors,
      perInstance: spread && { bytes: spread.bytes.spread, saturatedSeconds: spread.saturatedSeconds.spread },
      // Last, since an object that begins with a spread takes several times the memory.
      ...own,
    };
  });
}
