import type { Batch, FabricEvent } from '../../model/batch.js';
import { localDate, localZone } from '../../recording/dates.js';
import { counted } from '../../support/text.js';
import { fitColumns, wrapped } from '../../terminal/columns.js';

const MAX_EVENTS = 10;
/** What happened to the hardware, as against what Lanescope says of itself. */
const KINDS: readonly FabricEvent['kind'][] = ['link-change', 'error-burst', 'xid', 'lost', 'restored'];

/** The first events of a run. A link's figures alone do not tell that it slowed down, or that its device was gone. */
export class FirstEvents {
  private first: { date: number; message: string }[] = [];
  private count = 0;

  /** `host` is given where there are several. */
  add({ events, wallClockOffset }: Batch, host?: string): void {
    const added = events
      .filter(({ kind }) => KINDS.includes(kind))
      .map(({ time, message }) => ({ date: time + wallClockOffset, message: host ? `${host}: ${message}` : message }));
    if (added.length === 0) return;
    this.count += added.length;
    this.first = [...this.first, ...added].sort((a, b) => a.date - b.date).slice(0, MAX_EVENTS);
  }

  /** Empty if there were none. */
  text(): string {
    const { first, count } = this;
    if (count === 0) return '';
    const rest =
      count > first.length ? [`  and ${count - first.length} more: choose a time with --from and --to.`] : [];
    return wrapped([
      `${counted(count, 'event')}, in ${localZone(...first.map(({ date }) => date))}:`,
      ...fitColumns(
        first.map(({ date, message }) => [`  ${localDate(date)}`, message]),
        2,
      ),
      ...rest,
    ]);
  }
}
