import { SECOND, within } from '../../support/time.js';

/** A driver that is stuck delays the other devices by no more than this. */
const MAX_WAIT = 2 * SECOND;

/** Work that reads drivers' files again and again. Its callers go on without it, and no stuck threads pile up. */
export class Probe {
  private pending: Promise<unknown> | undefined;

  /** Starts the work unless the last is still under way, and waits a short while for it. */
  async run(work: () => Promise<unknown>): Promise<void> {
    this.pending ??= work().finally(() => (this.pending = undefined));
    await within(MAX_WAIT, this.pending, undefined);
  }
}
