import type { SourceOutput } from '../../sampling/source-output.js';
import type { Feed } from '../../sampling/source.js';
import { MILLISECOND, SECOND } from '../../support/time.js';
import { findAddresses } from './cards.js';

const LOOK_INTERVAL = 5 * SECOND;

export interface LateCardPlan {
  readonly sysfs: string;
  /** Those that have been looked at, by index. */
  readonly addresses: readonly string[];
  /** Looks at a card that has come since. What it gives starts the card's feeds. */
  readonly prepare: (address: string, index: number) => Promise<() => Feed[]>;
}

/** The feeds of all AMD cards. The driver takes seconds for each card, so some may be bound after we have started. */
export class AmdFeed implements Feed {
  private readonly addresses: string[];
  private readonly timer: NodeJS.Timeout;
  private stopped = false;

  constructor(
    private readonly feeds: Feed[],
    private readonly plan: LateCardPlan,
    output: SourceOutput,
  ) {
    this.addresses = [...plan.addresses];
    this.timer = setInterval(() => void this.addLateCards().catch(output.restart), LOOK_INTERVAL / MILLISECOND).unref();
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

  private async addLateCards(): Promise<void> {
    const late = findAddresses(this.plan.sysfs).filter((address) => !this.addresses.includes(address));
    await Promise.all(
      late.map(async (address) => {
        const start = await this.plan.prepare(address, this.addresses.push(address) - 1);
        if (!this.stopped) this.feeds.push(...start());
      }),
    );
  }
}
