import { OpenRanges, type Range } from '../../src/model/range.js';
import type { Timeline } from '../../src/native/timeline.js';
import { printable } from '../../src/support/text.js';
import { asLevel } from './layout.js';

/** Draws the ranges and marks of a recording, each domain in a row of its own. */
export class RangeRows {
  private readonly open = new OpenRanges();

  constructor(private readonly timeline: Timeline) {}

  add(ranges: readonly Range[] | undefined): void {
    for (const range of this.open.ended(ranges)) this.draw(range);
  }

  close(): void {
    for (const range of this.open.remaining) this.draw(range);
  }

  private draw({ name, domain, start, end, isMark }: Range): void {
    const { timeline } = this;
    const row = asLevel(domain || 'Application');
    if (isMark) timeline.mark(start, printable(name), row);
    else timeline.range(start, end, printable(name), row);
  }
}
