import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { SourceOutput } from '../../sampling/source-output.js';
import type { Feed } from '../../sampling/source.js';
import { type Options, runDirOf } from '../../settings/options.js';
import { messageOf } from '../../support/errors.js';
import { MILLISECOND, now, SECOND } from '../../support/time.js';
import type { FeedContext } from './card-feeds.js';
import { Connection } from './connection.js';
import { closeLibrary, openLibrary } from './library.js';
import { type Scan, scan } from './scan.js';
import type { XidLog } from './xid-log.js';

const CHECK_INTERVAL = 2 * SECOND;
/** Starting NVML is hard work for the driver. */
const RETRY_INTERVAL = 10 * SECOND;

/** Samples NVIDIA GPUs. It lets go of the driver while a file asks it to, and starts again when the driver has. */
export class NvidiaFeed implements Feed {
  private readonly context: FeedContext;
  private readonly xidLogs = new Map<string, XidLog>();
  private readonly releaseFile: string;
  private readonly timer: NodeJS.Timeout;
  private connection: Connection | undefined;
  private nextTry = 0;
  private isBusy = false;
  private stopped = false;

  constructor(found: Scan, options: Options, output: SourceOutput) {
    const told = new Set<string>();
    const notice = (message: string): void => {
      if (!told.has(message)) output.report('notice', message);
      told.add(message);
    };
    this.context = { options, output, notice, counters: new Map() };
    this.releaseFile = join(runDirOf(options), 'release-nvidia');
    this.connection = new Connection(found, this.xidLogs, this.context);
    this.timer = setInterval(() => void this.supervise(), CHECK_INTERVAL / MILLISECOND).unref();
  }

  collect(): void {
    for (const feed of this.connection?.feeds ?? []) feed.collect();
    for (const log of this.xidLogs.values()) log.refresh();
  }

  checkStall(time: number): void {
    if (!this.isBusy) for (const feed of this.connection?.feeds ?? []) feed.checkStall(time);
  }

  async stop(): Promise<void> {
    this.stopped = true;
    clearInterval(this.timer);
    await this.connection?.close();
  }

  private async supervise(): Promise<void> {
    if (this.isBusy) return;
    this.isBusy = true;
    if (existsSync(this.releaseFile)) {
      if (this.connection) {
        await this.disconnect();
        this.context.output.report('notice', `NVIDIA GPUs are released until ${this.releaseFile} is removed`);
      }
      this.nextTry = 0;
    } else if (this.connection?.isSpent === false) {
      this.connection.check();
    } else if (now() >= this.nextTry) {
      await this.disconnect();
      await this.connect();
      this.nextTry = now() + RETRY_INTERVAL;
    }
    this.isBusy = false;
  }

  private async disconnect(): Promise<void> {
    await this.connection?.close();
    this.connection?.retire();
    this.connection = undefined;
  }

  private async connect(): Promise<void> {
    const { options, notice } = this.context;
    try {
      const found = await scan(await openLibrary(options), options);
      if (this.stopped) await closeLibrary(found.library);
      else this.connection = new Connection(found, this.xidLogs, this.context);
    } catch (error) {
      notice(`${messageOf(error)} Lanescope keeps trying.`);
    }
  }
}
