// The feeds of a card's steady series.

import type { Field } from '../../model/field.js';
import type { Series } from '../../model/table.js';
import { addon, detached } from '../../native/addon.js';
import type { Counter } from '../../sampling/counter.js';
import { scaled } from '../../sampling/counter.js';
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

const MIN_INTERVALS: Record<Pace, number> = { fast: 0, medium: 100 * MILLISECOND, slow: SECOND, estimate: SECOND };
/** So that a tick can be a whole period late before a wrap goes unseen. */
const READS_PER_LAP = 2;
const BLANK_COUNT = 0xffffffff;

/** The running sums, each with the range of the reading that it adds up. */
const SUMMED = new Map<Field, Field>([
  [GPU_FIELDS.busyTime, GPU_FIELDS.utilization],
  [GPU_FIELDS.memoryBusyTime, GPU_FIELDS.memoryActivity],
  [GPU_FIELDS.memoryTime, GPU_FIELDS.memoryUsed],
  [GPU_FIELDS.samples, GPU_FIELDS.memoryUsed],
]);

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

function pollOf(gpu: Gpu, quantities: Quantity[], info: Series[], { options, output, counters }: FeedContext): Poll {
  const interval = intervalOf(quantities[0].pace, options);
  const queries = quantities.map(({ query }) => query);
  const sums = quantities
    .map(({ series }) => counters.get(series.key))
    .map((total) => (total ? total.origin + total.offset : 0));
  let lastTime = NaN;

  const valueOf = (reading: number, index: number, seconds: number): number | undefined => {
    const { series, scale = 1, codes } = quantities[index];
    if (codes) return codes[reading];
    const most = SUMMED.get(series.field)?.range?.[1];
    if (most !== undefined) {
      if (reading * scale <= most) sums[index] += series.field === GPU_FIELDS.samples ? 1 : reading * scale * seconds;
      return sums[index];
    }
    if (series.field.kind !== 'counter' || reading !== BLANK_COUNT)
      return Number.isNaN(reading) ? undefined : scaled(reading, scale);
    output.costs.droppedValues++;
    return undefined;
  };

  return {
    interval,
    counters,
    async read() {
      const answers = await ask(gpu.handle, queries);
      const time = now();
      const seconds = weightOf(time - lastTime, interval);
      const values = new Map(
        answers.map(({ value }, index) => [quantities[index].series, valueOf(value, index, seconds)]),
      );
      lastTime = time;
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
    if (pace === 'fast' || pace === 'medium') return startNative(gpu, quantities, info.splice(0), context);
    return new PolledFeed(pollOf(gpu, quantities, info.splice(0), context), output);
  });
  const { instanceUtilization } = GPU_FIELDS;
  if (wants(options, instanceUtilization) && !gpu.missing.has(instanceUtilization)) {
    feeds.push(new PolledFeed(instancePoll(gpu, options), output));
  }
  return feeds;
}
