import { accessSync, constants, lchownSync, lstatSync, mkdirSync, readdirSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Options } from '../../settings/options.js';
import type { Account } from '../../support/accounts.js';
import { reasonOf } from '../../support/errors.js';
import { warn } from '../../support/text.js';

/** Sampling matters more than the state folder, so trouble with it stops nothing. */
function attempt({ stateDir }: Options, problem: string, use: (path: string) => void): void {
  if (stateDir === undefined) return;
  const path = resolve(stateDir);
  try {
    use(path);
  } catch (error) {
    warn(`${problem} --state-dir ${path}: ${reasonOf(error)}. Choose a new folder, or one of that user's.`, 'error');
  }
}

/**
 * Makes the state folder, and gives it to the account if it is empty, as systemd leaves a new one.
 * One that holds something, is a link, or is open to all may be the system's, and stays as it is.
 */
export function handOverStateDir({ name, userId, groupId }: Account, options: Options): void {
  attempt(options, `Cannot give ${name}`, (path) => {
    mkdirSync(path, { recursive: true, mode: 0o755 });
    const stats = lstatSync(path);
    const isUnused = stats.isDirectory() && !(stats.mode & constants.S_IWOTH) && readdirSync(path).length === 0;
    if (isUnused) lchownSync(path, userId, groupId);
  });
}

/** For after root is dropped. */
export function checkStateDir({ name }: Account, options: Options): void {
  attempt(options, `${name} cannot write to`, (path) => accessSync(path, constants.W_OK | constants.X_OK));
}
