import type { NativeFeed } from '../../sampling/native-feed.js';
import { PolledFeed } from '../../sampling/polled-feed.js';
import type { TableWriter } from '../../sampling/table-writer.js';
import { wants } from '../../settings/options.js';
import { now, SECOND } from '../../support/time.js';
import { infoOf } from '../common/gpu/card.js';
import { GPU_FIELDS } from '../common/gpu/fields.js';
import { ask } from './answers.js';
import { type FeedContext, startCard } from './card-feeds.js';
import { closeLibrary } from './library.js';
import { type Gpu, noticesOf } from './probe.js';
import { ProcessPolls } from './process-polls.js';
import type { Scan, Unusable } from './scan.js';
import { problemOf, STATUS } from './status.js';
import { XidLog } from './xid-log.js';

/** All that is sampled between one start of NVML and its shutdown. */
export class Connection {
  readonly feeds: (NativeFeed | PolledFeed)[] = [];
  private readonly deadWriters: TableWriter[] = [];
  private readonly stop = new AbortController();
  private readonly beingChecked = new Set<Gpu>();
  private readonly lost = new Set<Gpu>();
  private hasMigChanged = false;
  private closing: Promise<void> | undefined;

  /** `xidLogs` are by PCI address, and outlast it. */
  constructor(
    private readonly scan: Scan,
    xidLogs: Map<string, XidLog>,
    private readonly context: FeedContext,
  ) {
    const { options, output, notice } = context;
    const processes = new ProcessPolls(context);
    const polls = scan.gpus.map((gpu) => {
      for (const message of noticesOf(gpu)) notice(message);
      const info = [infoOf(gpu, options.sysfs)];
      this.feeds.push(...startCard(gpu, info, context));
      if (wants(options, GPU_FIELDS.xids)) {
        const log = xidLogs.get(gpu.address) ?? new XidLog(gpu, context);
        xidLogs.set(gpu.address, log);
        void log.listen(gpu, this.stop.signal);
      }
      return processes.ofCard(gpu, info);
    });
    for (const poll of [...polls, processes.ofHost(scan)]) if (poll) this.feeds.push(new PolledFeed(poll, output));
    for (const each of scan.unusable) this.listUnusable(each);
  }

  /** Whether only a new start of NVML can help: no GPU answers, or what one offers has changed. */
  get isSpent(): boolean {
    return this.hasMigChanged || this.lost.size === this.scan.gpus.length;
  }

  /** Brings `isSpent` up to date, in the background. */
  check(): void {
    for (const gpu of this.scan.gpus) if (!this.beingChecked.has(gpu)) void this.checkGpu(gpu);
  }

  close(): Promise<void> {
    this.stop.abort();
    return (this.closing ??= Promise.all(this.feeds.map((feed) => feed.stop())).then(() =>
      closeLibrary(this.scan.library),
    ));
  }

  /** After `close`: its tables leave the session. */
  retire(): void {
    for (const feed of this.feeds) feed.retire();
    for (const writer of this.deadWriters) writer.ended = true;
  }

  private async checkGpu(gpu: Gpu): Promise<void> {
    this.beingChecked.add(gpu);
    const [mig, memory] = await ask(gpu.handle, [['migMode'], ['memory', 0, 0]]);
    this.beingChecked.delete(gpu);
    if (problemOf([mig.status, memory.status]) === undefined) this.lost.delete(gpu);
    else this.lost.add(gpu);
    this.hasMigChanged ||= mig.status === STATUS.success && (mig.value === 1) !== gpu.isMig;
  }

  private listUnusable({ index, device, reason, isDenied }: Unusable): void {
    const { output, notice } = this.context;
    const { simulated } = this.scan.library;
    const title = `${simulated ? 'Simulated ' : ''}GPU ${index}`;
    if (isDenied) {
      notice(`${title} is left out: ${reason}`);
      return;
    }
    const writer = output.addTable({ device, title, simulated, interval: SECOND, series: [] });
    writer.fail(now(), reason);
    this.deadWriters.push(writer);
  }
}
