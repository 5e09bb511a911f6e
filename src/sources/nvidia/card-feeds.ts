// The feeds of a card's steady series.

import type { Series } from '../../model/table.js';
import { addon, detached } from '../../native/addon.js';
import type { Counter } from '../../sampling/counter.js';
import { NativeFeed } from '../../sampling/native-feed.js';
import { type Poll, PolledFeed } from '../../sampling/polled-feed.js';
import type { SourceOutput } from '../../sampling/source-output.js';
import { type Options, wants } from '../../settings/options.js';
import { MILLISECOND, now, SECOND } from '../../support/time.js';
import { cardSeries, tableOf } from '../common/gpu/card.js';
import { GPU_FIELDS } from '../common/gpu/fields.js';
import { ask, rowsOf } from './answers.js';
import type { Gpu } from './probe.js';
import type { Pace, Quantity } from './quantities.js';
import { problemOf } from './status.js';

export interface FeedContext {
  readonly options: Options;
  readonly output: SourceOutput;
  /** Totals by series key, which outlast a connection to the driver. */
  readonly counters: Map<string, Counter>;
  /** Tells the user something, unless it has been told before. */
  readonly notice: (message: string) => void;
}

const MIN_INTERVALS: Record<Pace, number> = {
  fast: 0,
  medium: 100 * MILLISECOND,
  slow: SECOND,
  estimate: SECOND,
  sums: SECOND,
};
/** So that a tick can be a whole period late before a wrap goes unseen. */
const READS_PER_LAP = 2;

export const intervalOf = (pace: Pace, { interval }: Options): number => Math.max(interval, MIN_INTERVALS[pace]);

/** The seconds that a reading stands for: those since the last, unless reads have stalled between them. */
export function weightOf(elapsed: number, interval: number): number {
  return elapsed <= 3 * interval ? elapsed / SECOND : 0;
}

function startNative(gpu: Gpu, quantities: Quantity[], info: Series[], context: FeedContext): NativeFeed {
  const queries = quantities.map(({ query }) => query);
  const slots = quantities.map((quantity, slot) => ({ ...quantity, slot }));
  const fastest = gpu.hasWideCounters ? undefined : quantities.find((each) => each.fastest)?.fastest;
  const plan = {
    reader: addon().nvmlReader(gpu.handle, queries),
    slotCount: queries.length,
    interval: intervalOf(quantities[0].pace, context.options),
    maxTick: fastest && (2 ** 32 / fastest / READS_PER_LAP) * SECOND,
    devices: [{ ...tableOf(gpu), info, slots, counters: context.counters }],
  };
  return new NativeFeed(plan, context.output);
}

/** Adds up readings over time. One that is out of its range adds nothing. */
function sumsPoll(gpu: Gpu, quantities: Quantity[], info: Series[], { options, counters }: FeedContext): Poll {
  const interval = intervalOf('sums', options);
  const queries = quantities.map(({ query }) => query);
  const sums = quantities
    .map(({ series }) => counters.get(series.key))
    .map((total) => (total ? total.origin + total.offset : 0));
  let lastTime = NaN;
  return {
    interval,
    counters,
    async read() {
      const answers = await ask(gpu.handle, queries);
      const time = now();
      const seconds = weightOf(time - lastTime, interval);
      lastTime = time;
      quantities.forEach(({ series, scale = 1, sumOf }, index) => {
        const reading = answers[index].value * scale;
        if (reading <= Number(sumOf?.range?.[1]))
          sums[index] += series.field === GPU_FIELDS.samples ? 1 : reading * seconds;
      });
      const values = new Map(quantities.map(({ series }, index) => [series, sums[index]]));
      return [{ ...tableOf(gpu), info, values, problem: problemOf(answers.map(({ status }) => status)) }];
    },
  };
}

function instancePoll(gpu: Gpu, options: Options): Poll {
  const series = new Map<number, Series>();
  const seriesOf = (id: number): Series => {
    const labels = { gpu_instance: String(id) };
    const each =
      series.get(id) ?? cardSeries(gpu, GPU_FIELDS.instanceUtilization, `MIG instance ${id}`, 'Utilization', labels);
    series.set(id, each);
    return each;
  };
  return {
    interval: intervalOf('slow', options),
    async read() {
      const { status, numbers } = await detached(addon().nvmlInstances(gpu.handle));
      const values = new Map(rowsOf(numbers, 2).map(([id, percent]) => [seriesOf(id), percent / 100]));
      return [{ ...tableOf(gpu), values, problem: problemOf([status]) }];
    },
  };
}

/** The card's description goes on the first of its tables, and `info` is left empty if there is one. */
export function startCard(gpu: Gpu, info: Series[], context: FeedContext): (NativeFeed | PolledFeed)[] {
  const { options, output } = context;
  const feeds = (Object.keys(MIN_INTERVALS) as Pace[]).flatMap((pace) => {
    const quantities = gpu.quantities.filter((each) => each.pace === pace);
    if (quantities.length === 0) return [];
    if (pace === 'sums') return new PolledFeed(sumsPoll(gpu, quantities, info.splice(0), context), output);
    return startNative(gpu, quantities, info.splice(0), context);
  });
  const { instanceUtilization } = GPU_FIELDS;
  if (wants(options, instanceUtilization) && !gpu.missing.has(instanceUtilization)) {
    feeds.push(new PolledFeed(instancePoll(gpu, options), output));
  }
  return feeds;
}
