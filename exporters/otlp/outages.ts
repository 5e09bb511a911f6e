import { formatDuration } from '../../src/support/time.js';
import type { BuiltInContext } from '../common/context.js';
import { MAX_PAUSE } from './reader.js';
import type { Outcome } from './replies.js';
import type { Settings } from './settings.js';

/** Counts every export that did not wholly arrive, and tells the user of each kind of reply once, until all is well. */
export class Outages {
  private readonly receiver: string;
  private readonly remedy: string;
  private readonly told = new Set<string>();
  private isFailing = false;

  constructor(
    { protocol, url }: Settings,
    private readonly context: BuiltInContext,
  ) {
    this.receiver = protocol === 'grpc' ? url.origin.replace('http', 'grpc') : url.origin + url.pathname;
    this.remedy =
      protocol !== 'grpc' && url.port === '4317' ? 'That port is usually for grpc://' : 'Check the receiver';
  }

  report(outcome: Outcome): void {
    const { fate, status, reason } = outcome;
    if (fate !== 'taken') this.context.countFailure();
    else if (this.isFailing) {
      this.context.log(`Sending to ${this.receiver} works again.`, 'info');
      this.told.clear();
    }
    this.isFailing = fate !== 'taken';
    // Not by its reason, which may hold a count or a time.
    const kind = `${fate} ${status}`;
    if ((!this.isFailing && !reason) || this.told.has(kind)) return;
    this.told.add(kind);
    this.context.log(this.describe(outcome), this.isFailing ? 'error' : 'warning');
  }

  private describe({ fate, reason = 'no reply', pause }: Outcome): string {
    if (fate === 'taken') return `${this.receiver} takes the data, with a warning: ${reason}.`;
    if (fate === 'partly taken') return `${this.receiver} takes only some of the data: ${reason}. ${this.remedy}.`;
    const next = pause
      ? `Waiting ${formatDuration(Math.min(pause, MAX_PAUSE))}, since it asks for a pause`
      : this.remedy;
    return `Cannot send to ${this.receiver}: ${reason}. ${next}; totals go on counting meanwhile.`;
  }
}
