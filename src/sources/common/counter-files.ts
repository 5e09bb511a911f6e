import { addon } from '../../native/addon.js';
import type { Counter } from '../../sampling/counter.js';
import { NativeFeed } from '../../sampling/native-feed.js';
import type { DevicePlan, SlotPlan } from '../../sampling/slot-decoder.js';
import type { SourceOutput } from '../../sampling/source-output.js';
import type { Discovery, Feed } from '../../sampling/source.js';
import { type Options, wants } from '../../settings/options.js';
import { messageOf } from '../../support/errors.js';
import { MILLISECOND, SECOND } from '../../support/time.js';

const RESCAN_INTERVAL = 5 * SECOND;
const SLOW_INTERVAL = SECOND;

/** One unsigned integer in a kernel file. */
export interface FileValue extends Omit<SlotPlan, 'slot'> {
  readonly path: string;
  /** Which of the file's blank-separated words. Default: the first. */
  readonly word?: number;
  /** Read once a second at most, on another thread. */
  readonly slow?: boolean;
}

export interface FileDevice extends Omit<DevicePlan, 'slots' | 'counters'> {
  readonly values: readonly FileValue[];
}

function startReading(
  devices: readonly FileDevice[],
  interval: number,
  counters: Map<string, Counter>,
  output: SourceOutput,
): NativeFeed {
  const files: { path: string; words: number[] }[] = [];
  let slotCount = 0;
  const plans = devices.map(({ values, ...table }) => ({
    ...table,
    counters,
    slots: values.map((value) => {
      if (files.at(-1)?.path !== value.path) files.push({ path: value.path, words: [] });
      files.at(-1)?.words.push(value.word ?? 0);
      return { ...value, slot: slotCount++ };
    }),
  }));
  return new NativeFeed({ reader: addon().fileReader(files), slotCount, interval, devices: plans }, output);
}

const signatureOf = (devices: readonly FileDevice[]): string =>
  devices.flatMap(({ values }) => values.map(({ path, series }) => path + series.key)).join();

/** Reads the devices' files on the native clock, and starts again when the set of devices changes. */
class CounterFilesFeed implements Feed {
  private feeds: NativeFeed[] = [];
  /** A total holds more than its file once that was reset, so it must outlive the feeds. */
  private readonly counters = new Map<string, Counter>();
  private readonly timer: NodeJS.Timeout;
  private rescanning = false;
  private stopped = false;

  constructor(
    private devices: readonly FileDevice[],
    private readonly find: () => Promise<FileDevice[]> | FileDevice[],
    private readonly options: Options,
    private readonly output: SourceOutput,
  ) {
    this.start();
    this.timer = setInterval(() => void this.rescan(), RESCAN_INTERVAL / MILLISECOND).unref();
  }

  collect(): void {
    for (const feed of this.feeds) feed.collect();
  }

  checkStall(time: number): void {
    for (const feed of this.feeds) feed.checkStall(time);
  }

  async stop(): Promise<void> {
    this.stopped = true;
    clearInterval(this.timer);
    await Promise.all(this.feeds.map((feed) => feed.stop()));
  }

  private start(): void {
    const described = new Set<string>();
    this.feeds = [false, true].flatMap((slow) => {
      const devices = this.devices.flatMap(({ info, ...device }) => {
        const values = device.values.filter(
          (each) => (each.slow ?? false) === slow && wants(this.options, each.series.field),
        );
        if (values.length === 0) return [];
        const undescribed = (info ?? []).filter(({ key }) => !described.has(key));
        for (const { key } of undescribed) described.add(key);
        return { ...device, values, info: undescribed };
      });
      const interval = slow ? Math.max(this.options.interval, SLOW_INTERVAL) : this.options.interval;
      return devices.length > 0 ? startReading(devices, interval, this.counters, this.output) : [];
    });
  }

  private async rescan(): Promise<void> {
    if (this.rescanning) return;
    this.rescanning = true;
    try {
      const devices = await this.find();
      if (signatureOf(devices) === signatureOf(this.devices)) return;
      await Promise.all(this.feeds.map((feed) => feed.stop()));
      if (this.stopped) return;
      for (const feed of this.feeds) feed.retire();
      const keys = new Set(devices.flatMap(({ values }) => values.map(({ series }) => series.key)));
      for (const key of this.counters.keys()) if (!keys.has(key)) this.counters.delete(key);
      this.devices = devices;
      this.start();
    } catch (error) {
      this.output.report('notice', `Cannot look for new ${this.output.source} devices: ${messageOf(error)}`);
    } finally {
      this.rescanning = false;
    }
  }
}

/** For a source whose values are integers in files. `find` is called again every few seconds, and may find none. */
export function counterFiles(
  devices: readonly FileDevice[],
  find: () => Promise<FileDevice[]> | FileDevice[],
  options: Options,
): Discovery {
  return { start: (output) => [new CounterFilesFeed(devices, find, options, output)] };
}
