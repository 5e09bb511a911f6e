/**
 * An NVTX range or mark of the application. Times are nanoseconds on the monotonic clock.
 * A range that has not ended is in every batch, with `isOpen`, so each batch can be understood alone.
 */
export interface Range {
  readonly name: string;
  /** Empty for the default domain. */
  readonly domain: string;
  readonly pid: number;
  /** Where it began. */
  readonly thread: number;
  readonly start: number;
  /** With `isOpen`: how far it is known to last. */
  readonly end: number;
  readonly isOpen?: boolean;
  /** Only a part of it lies within the stretch of a recording that is being read. */
  readonly isCut?: boolean;
  /** A moment, whose end is its start. */
  readonly isMark?: boolean;
}

const keyOf = ({ pid, thread, start, name }: Range): string => `${pid} ${thread} ${start} ${name}`;

/** For those who want each range once: when it has ended, or else when the stream has. */
export class OpenRanges {
  private readonly open = new Map<string, Range>();
  private latestStart = -Infinity;

  /** The ranges that have ended, and the marks. */
  ended(ranges: readonly Range[] = []): Range[] {
    return ranges.filter((range) => {
      if (range.isOpen) {
        this.open.set(keyOf(range), range);
        this.latestStart = Math.max(this.latestStart, range.start);
      } else if (range.start <= this.latestStart) {
        this.open.delete(keyOf(range));
      }
      return !range.isOpen;
    });
  }

  /** Those that have not, as last seen. */
  get remaining(): Range[] {
    return [...this.open.values()];
  }
}
