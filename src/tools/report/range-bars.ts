// The instances of the application's ranges, as bars. However many there are, the bars are bounded.

import type { Batch } from '../../model/batch.js';
import { OpenRanges, type Range } from '../../model/range.js';
import { entryOf } from '../../support/collections.js';

const MAX_NAMES_COUNTED = 20_000;
const MAX_ROWS = 5000;
const MAX_BARS = 60_000;

export type RangeName = Pick<Range, 'name' | 'domain'>;

interface Counted extends RangeName {
  count: number;
  time: number;
}

interface Bar {
  start: number;
  end: number;
  count: number;
}

export const keyOfRange = ({ name, domain }: RangeName): string => `${domain}\0${name}`;

/** Hands each range of a stream to `take` once: when it has ended, or else when the stream has. */
abstract class EachRange {
  private readonly open = new OpenRanges();

  add({ ranges }: Batch): void {
    for (const range of this.open.ended(ranges)) this.take(range);
  }

  finish(): void {
    for (const range of this.open.remaining) this.take(range);
  }

  protected abstract take(range: Range): void;
}

/** From the first reading: which names there are, and how many instances each has. */
export class RangeCounts extends EachRange {
  readonly names = new Map<string, Counted>();

  /** Those that get a row, the one with most time first. */
  get rows(): Counted[] {
    return [...this.names.values()].sort((a, b) => b.time - a.time).slice(0, MAX_ROWS);
  }

  protected take({ name, domain, start, end }: Range): void {
    const key = keyOfRange({ name, domain });
    if (this.names.size === MAX_NAMES_COUNTED && !this.names.has(key)) return;
    const counted = entryOf(this.names, key, () => ({ name, domain, count: 0, time: 0 }));
    counted.count++;
    counted.time += end - start;
  }
}

/** From the second reading. Where a name has more instances than its share, those that begin close together are joined. */
export class RangeBars extends EachRange {
  /** `cell` is the time within which instances are joined; 0 if none are. */
  private readonly rows = new Map<string, { cell: number; bars: Map<number, Bar> }>();

  constructor(rows: readonly Counted[], duration: number) {
    super();
    // Shares fall with rank, and what a name with few instances leaves of its own goes to the others.
    const claims = rows.map((row, rank) => ({ row, weight: 1 / (rank + 10) }));
    let [room, weights] = [MAX_BARS, claims.reduce((sum, { weight }) => sum + weight, 0)];
    for (const { row, weight } of claims.sort((a, b) => a.row.count / a.weight - b.row.count / b.weight)) {
      const share = Math.min(Math.ceil((room * weight) / weights), row.count);
      room -= share;
      weights -= weight;
      this.rows.set(keyOfRange(row), { cell: share < row.count ? duration / Math.max(share, 1) : 0, bars: new Map() });
    }
  }

  /** As `RangeRow.bars`. `zero` is where the page's time axis has its 0. */
  pack(name: RangeName, zero: number): number[] {
    const bars = [...(this.rows.get(keyOfRange(name))?.bars.values() ?? [])].sort((a, b) => a.start - b.start);
    return bars.flatMap(({ start, end, count }, at) => [
      start - (at > 0 ? bars[at - 1].start : zero),
      end - start,
      count,
    ]);
  }

  protected take(range: Range): void {
    const row = this.rows.get(keyOfRange(range));
    if (!row) return;
    const { start, end } = range;
    const place = row.cell > 0 ? Math.floor(start / row.cell) : row.bars.size;
    const bar = entryOf(row.bars, place, () => ({ start, end, count: 0 }));
    bar.start = Math.min(bar.start, start);
    bar.end = Math.max(bar.end, end);
    bar.count++;
  }
}
