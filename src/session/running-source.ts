import { SourceOutput } from '../sampling/source-output.js';
import type { Discovery, Feed } from '../sampling/source.js';
import { Absent, Failure, messageOf } from '../support/errors.js';
import { now, SECOND } from '../support/time.js';
import type { Search } from './discover.js';
import { SourceHealth } from './source-health.js';

const MIN_RETRY_MS = 1000;
/** Leaves a driver that has come late most of half a minute to find its devices. */
const MAX_RETRY_MS = 10_000;
/** A source that fails after running for this long is not failing in a loop. */
const MIN_SOUND_TIME = 60 * SECOND;

/**
 * One source of a session. It is looked for again until it has started.
 * If its code throws, it goes down alone, is counted, and is started anew.
 */
export class RunningSource {
  readonly output: SourceOutput;
  readonly health: SourceHealth;
  feeds: readonly Feed[] = [];
  /** False while the machine has shown no sign of it. It then has no health to report. */
  isPresent = false;
  private stopping: Promise<unknown> = Promise.resolve();
  private retryMs = MIN_RETRY_MS;
  private retryTimer: NodeJS.Timeout | undefined;
  private startedAt = NaN;
  private isClosed = false;

  constructor(private readonly search: Pick<Search, 'source' | 'required' | 'again'>) {
    this.output = new SourceOutput(search.source, (error) => this.restart(error));
    this.health = new SourceHealth(this.output);
  }

  /** Returns why it could not start, if that is a fault. */
  start(found: Discovery | Failure): Failure | undefined {
    if (found instanceof Absent && !this.search.required && !this.isPresent) {
      this.retryAfter(MAX_RETRY_MS);
      return undefined;
    }
    this.isPresent = true;
    try {
      if (found instanceof Failure) throw found;
      this.feeds = found.start(this.output);
      this.startedAt = now();
      this.output.setFault(undefined);
      return undefined;
    } catch (error) {
      if (error !== found) this.output.costs.failures++;
      this.output.setFault(messageOf(error));
      this.retryLater();
      return error instanceof Failure ? error : new Failure(messageOf(error));
    }
  }

  eachFeed(call: (feed: Feed) => void): void {
    try {
      this.feeds.forEach(call);
    } catch (error) {
      this.restart(error);
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.retryTimer);
    await this.stopFeeds();
  }

  private stopFeeds(): Promise<unknown> {
    const { feeds } = this;
    this.feeds = [];
    return (this.stopping = Promise.allSettled([this.stopping, ...feeds.map(async (feed) => feed.stop())]));
  }

  private restart(error: unknown): void {
    if (this.feeds.length === 0) return;
    const { output } = this;
    output.costs.failures++;
    output.setFault(`The ${output.source} source has failed, and will be started anew: ${messageOf(error)}`);
    if (now() - this.startedAt > MIN_SOUND_TIME) this.retryMs = MIN_RETRY_MS;
    void this.stopFeeds().then(() => this.retryLater());
  }

  /** What it has written so far is over. */
  private retryLater(): void {
    for (const writer of this.output.writers) writer.ended = true;
    this.retryAfter(this.retryMs);
    this.retryMs = Math.min(this.retryMs * 2, MAX_RETRY_MS);
  }

  private retryAfter(milliseconds: number): void {
    if (!this.isClosed) this.retryTimer = setTimeout(() => void this.retry(), milliseconds).unref();
  }

  private async retry(): Promise<void> {
    const found = await this.search.again();
    if (this.isClosed) return;
    const isNew = !this.isPresent;
    this.start(found);
    if (isNew && this.feeds.length > 0) {
      const message = `The ${this.output.source} source has found devices that were not there at the start`;
      this.output.report('notice', message, now(), undefined, { severity: 'info' });
    }
  }
}
