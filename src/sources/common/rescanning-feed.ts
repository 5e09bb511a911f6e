import type { Feed } from '../../sampling/source.js';
import { MILLISECOND, SECOND } from '../../support/time.js';

const RESCAN_INTERVAL = 5 * SECOND;

/** The feeds of a source whose devices may come or change while it runs. */
export abstract class RescanningFeed<Part extends Feed = Feed> implements Feed {
  protected feeds: Part[] = [];
  protected stopped = false;
  private timer: NodeJS.Timeout | undefined;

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

  /** Calls `rescan` every few seconds until `stop`. It must not reject. */
  protected keepRescanning(rescan: () => Promise<void>): void {
    this.timer = setInterval(() => void rescan(), RESCAN_INTERVAL / MILLISECOND).unref();
  }
}
