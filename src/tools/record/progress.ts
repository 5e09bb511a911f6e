import type { Batch } from '../../model/batch.js';
import type { Sink } from '../../model/sink.js';
import { warn, withPrefix } from '../../support/text.js';
import { SECOND } from '../../support/time.js';

const MAX_SILENCE = 60 * SECOND;
const CLEAR_LINE = '\r\x1b[K';

/** Tells how a recording grows: in one line that is rewritten, or else in lines that come ever more rarely. */
export class Progress implements Sink {
  private began = NaN;
  private elapsed = 0;
  private nextLine = SECOND;

  constructor(
    private readonly stored: () => { readonly values: number; readonly size: number } | undefined,
    private readonly rewrites: boolean,
  ) {}

  /** Like `warn`, but leaves no progress line behind. */
  readonly log = (message: string): void => {
    this.close();
    warn(message);
  };

  write({ time }: Batch): void {
    if (Number.isNaN(this.began)) this.began = time;
    this.elapsed = time - this.began;
    if (this.rewrites) {
      process.stderr.write(CLEAR_LINE + this.describe());
    } else if (this.elapsed >= this.nextLine) {
      this.nextLine = this.elapsed + Math.min(this.elapsed * 2, MAX_SILENCE);
      warn(`${this.describe()} so far`);
    }
  }

  close(): void {
    if (this.rewrites) process.stderr.write(CLEAR_LINE);
  }

  describe(): string {
    const seconds = (this.elapsed / SECOND).toFixed(1);
    const { values = 0, size = 0 } = this.stored() ?? {};
    return `${seconds} s, ${values.toLocaleString('en')} values, ${withPrefix(size, 'B')}`;
  }
}
