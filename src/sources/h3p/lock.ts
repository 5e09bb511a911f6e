import { closeSync, constants, ftruncateSync, openSync, writeSync } from 'node:fs';
import { addon } from '../../native/addon.js';

/**
 * Takes the right to sample one chip, and returns the function that gives it up; undefined if another holds it.
 * The kernel releases it when the holder dies, so a lock file that is left over means nothing.
 */
export function tryLock(path: string): (() => void) | undefined {
  const descriptor = openSync(path, constants.O_RDWR | constants.O_CREAT | constants.O_NOFOLLOW, 0o600);
  if (!addon().tryLock(descriptor)) {
    closeSync(descriptor);
    return undefined;
  }
  try {
    ftruncateSync(descriptor);
    writeSync(descriptor, `${process.pid}\n`);
  } catch {
    // The pid is only a courtesy: a full disk must not stop sampling.
  }
  return () => closeSync(descriptor);
}
