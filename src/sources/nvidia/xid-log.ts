import { setTimeout as sleep } from 'node:timers/promises';
import type { Series } from '../../model/table.js';
import { addon } from '../../native/addon.js';
import { Total } from '../../sampling/counter.js';
import type { TableWriter } from '../../sampling/table-writer.js';
import { MICROSECOND, now, SECOND } from '../../support/time.js';
import { type Card, cardSeries, tableOf } from '../common/gpu/card.js';
import { GPU_FIELDS } from '../common/gpu/fields.js';
import type { FeedContext } from './card-feeds.js';
import type { Gpu } from './probe.js';
import { isRefusal, reasonOf, STATUS } from './status.js';

/** NVML's own code for an XID that it does not know. */
const UNKNOWN_XID = 999;

interface Tally {
  readonly series: readonly Series[];
  readonly count: Total;
  lastDate: number;
}

/**
 * The XID errors of one card, in a table that exists from the first of them.
 * It has no say in whether the card is up, and lasts when the card is lost: that is when its errors matter most.
 */
export class XidLog {
  private readonly tallies = new Map<number, Tally>();
  private writer: TableWriter | undefined;
  private lastWindow = NaN;

  constructor(
    private readonly card: Card,
    private readonly context: FeedContext,
  ) {}

  /** Counts errors until `stop`. The wait does not keep the process alive. */
  async listen({ handle }: Gpu, stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      const { status, numbers } = await addon().nvmlNextXid(handle);
      if (isRefusal(status)) {
        this.context.notice(`${tableOf(this.card).title} reports no XID errors: ${reasonOf(status)}`);
        return;
      }
      if (status === STATUS.success) this.count(Math.min(numbers[0], UNKNOWN_XID));
      else await sleep(1000, undefined, { ref: false });
    }
  }

  /** Repeats the totals once a second, so that sinks do not take them for stale. */
  refresh(): void {
    if (now() - this.lastWindow >= SECOND) this.write(now());
  }

  private count(code: number): void {
    const time = now();
    const table = tableOf(this.card);
    const tally = this.tallies.get(code) ?? { series: this.seriesOf(code), count: new Total(), lastDate: NaN };
    if (!this.tallies.has(code)) {
      this.tallies.set(code, tally);
      if (this.writer) this.writer.ended = true;
      const series = [...this.tallies.values()].flatMap((each) => each.series);
      this.writer = this.context.output.addTable({ ...table, interval: SECOND, series });
    }
    // A row is drawn back to the sample before it, so the old total needs a window that ends here.
    this.write(Math.max(time - MICROSECOND, this.lastWindow || 0));
    tally.count.add(1);
    tally.lastDate = Date.now() / 1000;
    this.write(time);
    this.writer?.report('xid', time, `${table.title}: XID ${code === UNKNOWN_XID ? 'of unknown code' : code}`, {
      labels: { code: tally.series[0].labels.code },
    });
  }

  private seriesOf(code: number): Series[] {
    const labels = { code: code === UNKNOWN_XID ? 'unknown' : String(code) };
    return [
      cardSeries(this.card, GPU_FIELDS.xids, `XID ${labels.code}`, 'Errors', labels),
      cardSeries(this.card, GPU_FIELDS.lastXid, `XID ${labels.code}`, 'Latest', labels),
    ];
  }

  private write(time: number): void {
    const { writer } = this;
    if (!writer) return;
    writer.openWindow(this.lastWindow || time, time);
    [...this.tallies.values()].forEach(({ count, lastDate }, index) => {
      writer.setTotal(index * 2, count);
      writer.set(index * 2 + 1, lastDate);
    });
    this.lastWindow = time;
  }
}
