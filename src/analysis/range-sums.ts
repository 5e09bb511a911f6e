import type { Range } from '../model/range.js';
import { entryOf } from '../support/collections.js';
import { SECOND } from '../support/time.js';
import { Intervals } from './intervals.js';
import type { Flow, LinkWindows } from './link-windows.js';
import { Routes } from './routes.js';
import { SpreadSum } from './spread.js';
import { type RateWithin, Tally } from './tally.js';

/** With more instances than this in a window, where each lies in it evens out. */
const MAX_PLACED_INSTANCES = 4;
/** An instance counts in a link's spread only if this share of it was measured. */
const MIN_MEASURED = 0.9;

/** Windows, with those of the same table that came just before and after, where they are at hand. */
export interface Neighbourhood {
  readonly windows: LinkWindows;
  readonly before: LinkWindows | undefined;
  readonly after: LinkWindows | undefined;
}

/** The rate in the window that touches this one on one side. NaN if there is none. */
function rateBeside({ windows, before, after }: Neighbourhood, window: number, side: -1 | 1, series: number): number {
  const own = windows.samples;
  const isInside = window + side >= 0 && window + side < own.count;
  const other = isInside ? own : (side < 0 ? before : after)?.samples;
  if (!other) return NaN;
  const at = isInside ? window + side : side < 0 ? other.count - 1 : 0;
  const touches = side < 0 ? other.end[at] === own.start[window] : other.start[at] === own.end[window];
  return touches ? other.offsets[at * other.origins.length + series] : NaN;
}

interface Instance {
  readonly start: number;
  end: number;
  readonly tally: Tally;
}

/** All instances of one range name. Time in which several are open counts once for the links. */
export class RangeSums {
  count = 0;
  unclosed = 0;
  cut = 0;
  /** Summed over the instances. */
  time = 0;
  readonly durations = new SpreadSum();
  readonly intervals = new Intervals();
  readonly tally = new Tally();
  /** By switch. */
  readonly routes = new Map<string, Routes>();
  /** Only with `perInstance`. */
  readonly spreads = new Map<Flow, { bytes: SpreadSum; saturatedSeconds: SpreadSum }>();
  private readonly instances = new Map<LinkWindows['columns'], Instance>();

  constructor(
    readonly name: string,
    readonly domain: string,
    private readonly perInstance = false,
  ) {}

  /** Counts an instance: once it has ended, or else once the stream has. */
  addInstance({ start, end, isOpen, isCut }: Range): void {
    this.count++;
    this.time += end - start;
    if (isCut) this.cut++;
    else if (isOpen) this.unclosed++;
    else this.durations.add((end - start) / SECOND);
  }

  /** Adds what lies within its intervals, which must be known up to the end of these windows. */
  fold(near: Neighbourhood): void {
    const { start, end, count } = near.windows.samples;
    const { starts, ends } = this.intervals;
    for (let window = 0, first = this.intervals.indexAfter(start[0]); window < count && first < ends.length; window++) {
      while (first < ends.length && ends[first] <= start[window]) first++;
      let next = first;
      while (next < ends.length && starts[next] < end[window]) next++;
      if (next === first || end[window] === start[window]) continue;
      const { share, rateWithin } = this.partOf(near, window, first, next);
      this.tally.add(near.windows, window, share, rateWithin);
      this.addRoutes(near.windows, window, share, rateWithin);
      for (let at = first; this.perInstance && at < next; at++) {
        if (ends[at] - starts[at] < near.windows.samples.table.interval) continue;
        const own = this.partOf(near, window, at, at + 1);
        this.instanceAt(at, near.windows.columns).tally.add(near.windows, window, own.share, own.rateWithin);
      }
    }
  }

  addRoutes(windows: LinkWindows, window: number, share: number, rateWithin?: RateWithin): void {
    const { chip, device } = windows.samples.table;
    if (chip && windows.columns.length > 0)
      entryOf(this.routes, device, () => new Routes()).add(windows, window, share, rateWithin);
  }

  /** After the last `fold`. */
  finish(): void {
    for (const columns of this.instances.keys()) this.closeInstance(columns);
  }

  /** What these intervals cover of a window. */
  private partOf(
    near: Neighbourhood,
    window: number,
    first: number,
    next: number,
  ): { share: number; rateWithin?: RateWithin } {
    const { intervals } = this;
    const [from, to] = [near.windows.samples.start[window], near.windows.samples.end[window]];
    const covered = intervals.covered(from, to, first, next);
    // A window whose rate lies between those of its neighbours is taken to hold the step from the one to the other.
    // That keeps its bytes, and gives them to the phase on the right side of the edge.
    const rateWithin = (series: number, rate: number): number => {
      const [earlier, later] = [rateBeside(near, window, -1, series), rateBeside(near, window, 1, series)];
      if (!((earlier - rate) * (rate - later) > 0)) return rate;
      const step = from + ((to - from) * (rate - later)) / (earlier - later);
      const share = intervals.covered(from, step, first, next) / covered;
      return earlier * share + later * (1 - share);
    };
    const isPlaced = covered < to - from && next - first <= MAX_PLACED_INSTANCES;
    return { share: covered / (to - from), rateWithin: isPlaced ? rateWithin : undefined };
  }

  private instanceAt(at: number, columns: LinkWindows['columns']): Instance {
    const start = this.intervals.starts[at];
    if (this.instances.get(columns)?.start !== start) this.closeInstance(columns);
    const instance = entryOf(this.instances, columns, () => ({ start, end: start, tally: new Tally() }));
    instance.end = this.intervals.ends[at];
    return instance;
  }

  private closeInstance(columns: LinkWindows['columns']): void {
    const instance = this.instances.get(columns);
    if (!instance) return;
    this.instances.delete(columns);
    const seconds = (instance.end - instance.start) / SECOND;
    for (const { flow } of columns) {
      const { bytes, measuredSeconds, saturatedSeconds } = instance.tally.trafficOf(flow, seconds);
      if (measuredSeconds < seconds * MIN_MEASURED) continue;
      const spreads = entryOf(this.spreads, flow, () => ({
        bytes: new SpreadSum(),
        saturatedSeconds: new SpreadSum(),
      }));
      spreads.bytes.add(bytes);
      if (saturatedSeconds !== undefined) spreads.saturatedSeconds.add(saturatedSeconds);
    }
  }
}
