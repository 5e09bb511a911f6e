import { closeSync, constants, openSync } from 'node:fs';
import { addon } from '../../native/addon.js';
import { codeOf, Failure } from '../../support/errors.js';

/**
 * The right to sample one chip. The kernel releases it when its holder dies, so a file that is left over means nothing.
 * The file stays open, so that a process that has dropped root can still take the lock.
 */
export class ChipLock {
  private readonly descriptor: number;

  constructor(path: string) {
    try {
      this.descriptor = openSync(path, constants.O_RDWR | constants.O_CREAT | constants.O_NOFOLLOW, 0o600);
    } catch (error) {
      const reason = codeOf(error) === 'ELOOP' ? 'it is a link' : String(codeOf(error));
      throw new Failure(`Cannot open the lock ${path} (${reason}). Remove it, or choose another --run-dir.`);
    }
  }

  tryToTake(): boolean {
    return addon().tryLock(this.descriptor);
  }

  close(): void {
    closeSync(this.descriptor);
  }
}
