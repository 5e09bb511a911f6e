import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Counter } from '../../sampling/counter.js';
import type { SourceOutput } from '../../sampling/source-output.js';
import type { Feed } from '../../sampling/source.js';
import { type Options, runDirOf } from '../../settings/options.js';
import { entryOf } from '../../support/collections.js';
import { MILLISECOND, now, SECOND } from '../../support/time.js';
import type { FeedContext } from './card-feeds.js';
import { Connection } from './connection.js';
import { Scan } from './scan.js';
import type { KeptXids } from './xid-file.js';
import { XidLogs } from './xid-logs.js';

const CHECK_INTERVAL = 2 * SECOND;
/** Starting NVML is hard work for the driver. */
const RETRY_INTERVAL = 10 * SECOND;

/** What outlasts a restart of the source. */
const memories = new WeakMap<SourceOutput, { counters: Map<string, Counter>; told: Set<string>; xids: KeptXids }>();

/** Samples NVIDIA GPUs. It lets go of the driver while a file asks it to, and starts again when the driver has. */
export class NvidiaFeed implements Feed {
  private readonly context: FeedContext;
  private readonly xidLogs: XidLogs;
  private readonly releaseFile: string;
  private readonly timer: NodeJS.Timeout;
  private connection: Connection | undefined;
  private nextTry: number;
  private hasSampled = false;
  private isBusy = false;
  private stopped = false;

  constructor(scan: Scan, kept: KeptXids, options: Options, output: SourceOutput) {
    const { counters, told, xids } = entryOf(memories, output, () => ({
      counters: new Map(),
      told: new Set<string>(),
      xids: kept,
    }));
    const notice: FeedContext['notice'] = (message, details) => {
      if (!told.has(message)) output.report('notice', message, now(), undefined, details);
      told.add(message);
    };
    this.context = { options, output, notice, counters };
    this.xidLogs = new XidLogs(xids, this.context);
    this.releaseFile = join(runDirOf(options), 'release-nvidia');
    this.connection = new Connection(scan, this.xidLogs, this.context);
    this.connection.update(now());
    this.nextTry = scan.failure ? now() + RETRY_INTERVAL : 0;
    this.timer = setInterval(() => void this.supervise().catch(output.restart), CHECK_INTERVAL / MILLISECOND).unref();
  }

  collect(): void {
    const { connection } = this;
    this.xidLogs.refresh();
    if (!connection) return;
    connection.update(now());
    for (const feed of connection.feeds) feed.collect();
    if (!this.stopped) this.tellOf(connection);
  }

  checkStall(time: number): void {
    if (!this.isBusy) for (const feed of this.connection?.feeds ?? []) feed.checkStall(time);
  }

  async stop(): Promise<void> {
    this.stopped = true;
    clearInterval(this.timer);
    await this.connection?.close();
    this.xidLogs.refresh();
  }

  /** GPUs that were sampled before are listed as down. Without any, the source as a whole is. */
  private tellOf(connection: Connection): void {
    const { output, notice } = this.context;
    if (!this.hasSampled && connection.scan.gpus.length > 0) {
      this.hasSampled = true;
      output.setFault(undefined);
    }
    const problem = connection.problemAt(now());
    if (problem === undefined) return;
    const message = `${problem} Lanescope keeps trying.`;
    if (this.hasSampled) notice(message);
    else output.setFault(message);
  }

  private async supervise(): Promise<void> {
    if (this.isBusy) return;
    const { options, output } = this.context;
    this.isBusy = true;
    if (existsSync(this.releaseFile)) {
      if (this.connection) {
        await this.disconnect();
        output.report('notice', `NVIDIA GPUs are released until ${this.releaseFile} is removed`);
      }
      this.nextTry = 0;
    } else if (this.connection?.isSpent === false) {
      this.connection.check();
    } else if (now() >= this.nextTry) {
      await this.disconnect();
      if (!this.stopped) this.connection = new Connection(new Scan(options), this.xidLogs, this.context);
      this.nextTry = now() + RETRY_INTERVAL;
    }
    this.isBusy = false;
  }

  private async disconnect(): Promise<void> {
    await this.connection?.close();
    this.connection?.retire();
    this.connection = undefined;
  }
}
