import { SourceOutput } from '../sampling/source-output.js';
import type { Discovery, Feed } from '../sampling/source.js';
import { Failure, messageOf } from '../support/errors.js';
import { SourceHealth } from './source-health.js';

const MIN_RETRY_MS = 1000;
const MAX_RETRY_MS = 30_000;

/** One source of a session. If its code throws, it goes down alone, is counted, and is started anew. */
export class RunningSource {
  readonly output: SourceOutput;
  readonly health: SourceHealth;
  feeds: readonly Feed[] = [];
  private stopping: Promise<unknown> = Promise.resolve();
  private retryMs = MIN_RETRY_MS;
  private isClosed = false;

  constructor(
    name: string,
    private readonly discover: () => Promise<Discovery | Failure>,
  ) {
    this.output = new SourceOutput(name, (error) => this.restart(error));
    this.health = new SourceHealth(this.output);
  }

  /** Returns why it could not start, if so. */
  start(found: Discovery | Failure): Failure | undefined {
    try {
      if (found instanceof Failure) throw found;
      this.feeds = found.start(this.output);
      this.output.setFault(undefined);
      return undefined;
    } catch (error) {
      this.output.setFault(messageOf(error));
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
    await this.stopFeeds();
  }

  private stopFeeds(): Promise<unknown> {
    const stops = this.feeds.map(async (feed) => feed.stop());
    this.feeds = [];
    return (this.stopping = Promise.allSettled([this.stopping, ...stops]));
  }

  private restart(error: unknown): void {
    if (this.feeds.length === 0) return;
    const { output } = this;
    output.costs.failures++;
    output.setFault(`The ${output.source} source has failed, and will be started anew: ${messageOf(error)}`);
    void this.stopFeeds().then(() => {
      for (const writer of output.writers) writer.ended = true;
      this.retryLater();
    });
  }

  private retryLater(): void {
    const retry = async (): Promise<void> => {
      const found = this.isClosed ? undefined : await this.discover();
      if (found && !this.isClosed && this.start(found)) this.retryLater();
    };
    setTimeout(() => void retry(), this.retryMs).unref();
    this.retryMs = Math.min(this.retryMs * 2, MAX_RETRY_MS);
  }
}
