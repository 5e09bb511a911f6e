import { existsSync } from 'node:fs';
import type { Batch } from '../model/batch.js';
import { OpenRanges, type Range } from '../model/range.js';
import { addon } from '../native/addon.js';
import { builtPath } from '../native/load.js';
import { entryOf } from '../support/collections.js';

const LIBRARY = builtPath('liblanescope-ranges.so');
const [OPEN, MARK] = [1, 2];

/** Why an application that is started from here cannot have its ranges captured. Undefined if it can. */
export function captureObstacle(): string | undefined {
  const tool = process.env.NVTX_INJECTION64_PATH;
  if (tool) return `NVTX_INJECTION64_PATH is already set, to ${tool}, and is left as it is`;
  return existsSync(LIBRARY) ? undefined : 'Lanescope was built without NVTX headers';
}

/** Takes the NVTX ranges and marks of an application and its children, which need only its `environment`. */
export class RangeCapture {
  private readonly reader = addon().openRanges();
  private readonly names = new Map<number, Pick<Range, 'name' | 'domain'>>();
  /** A running total. */
  dropped = 0;

  get environment(): NodeJS.ProcessEnv {
    return {
      NVTX_INJECTION64_PATH: LIBRARY,
      LANESCOPE_RANGE_FILE: `/proc/${process.pid}/fd/${this.reader.descriptor}`,
    };
  }

  /** The batches, each with the ranges up to its time. */
  async *addTo(batches: AsyncIterable<Batch>): AsyncIterable<Batch> {
    for await (const batch of batches) {
      const ranges = this.take();
      const droppedRanges = Math.max(this.reader.dropped() - this.dropped, 0);
      this.dropped += droppedRanges;
      yield { ...batch, ranges, ...(droppedRanges > 0 && { droppedRanges }) };
    }
  }

  private take(): Range[] {
    const numbers = this.reader.take();
    const ranges: Range[] = [];
    for (let at = 0; at < numbers.length; at += 6) {
      const { name, domain } = entryOf(this.names, numbers[at + 2], () => this.reader.name(numbers[at + 2]));
      const range = {
        name,
        domain,
        pid: numbers[at + 3],
        thread: numbers[at + 4],
        start: numbers[at],
        end: numbers[at + 1],
      };
      const state = numbers[at + 5];
      ranges.push(state === OPEN ? { ...range, isOpen: true } : state === MARK ? { ...range, isMark: true } : range);
    }
    // One that ended while we read is there twice, first as open.
    const open = new OpenRanges();
    return [...open.ended(ranges), ...open.remaining];
  }
}
