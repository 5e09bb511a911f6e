import type { SourceOutput } from '../../sampling/source-output.js';
import type { Feed } from '../../sampling/source.js';
import { RescanningFeed } from '../common/rescanning-feed.js';
import { findAddresses } from './cards.js';

export interface LateCardPlan {
  readonly sysfs: string;
  /** Those that have been looked at, by index. */
  readonly addresses: readonly string[];
  /** Looks at a card that has come since. What it gives starts the card's feeds. */
  readonly prepare: (address: string, index: number) => Promise<() => Feed[]>;
}

/** The feeds of all AMD cards. The driver takes seconds for each card, so some may be bound after we have started. */
export class AmdFeed extends RescanningFeed {
  private readonly addresses: string[];

  constructor(
    feeds: Feed[],
    private readonly plan: LateCardPlan,
    output: SourceOutput,
  ) {
    super();
    this.feeds = feeds;
    this.addresses = [...plan.addresses];
    this.keepRescanning(() => this.addLateCards().catch(output.restart));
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
