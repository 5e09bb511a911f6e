import { chmodSync, lstatSync, mkdirSync, realpathSync, type Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { codeOf, Failure } from '../../support/errors.js';

const STICKY = 0o1000;
const WRITABLE_BY_OTHERS = 0o022;

function distrust(stats: Stats, isAncestor: boolean): string | undefined {
  if (stats.isSymbolicLink()) return 'is a link';
  if (!stats.isDirectory()) return 'is not a folder';
  if (stats.uid !== 0 && stats.uid !== process.geteuid?.()) return `belongs to user ${stats.uid}`;
  // In a sticky folder such as /tmp, others cannot replace what is ours.
  if (stats.mode & WRITABLE_BY_OTHERS && !(isAncestor && stats.mode & STICKY)) return 'can be written by others';
  return undefined;
}

/** Throws unless only root and this user can change what the folder holds, or swap the folder itself. */
export function checkRunDir(folder: string): void {
  for (let path = join(realpathSync(dirname(folder)), basename(folder)), depth = 0; ; depth++) {
    const reason = distrust(lstatSync(path), depth > 0);
    if (reason) {
      throw new Failure(
        `Not trusting the run folder: ${path} ${reason}. Choose a --run-dir that only root or you can write to.`,
      );
    }
    if (path === '/') return;
    path = dirname(path);
  }
}

export function prepareRunDir(folder: string): void {
  try {
    if (mkdirSync(folder, { recursive: true, mode: 0o755 }) !== undefined) chmodSync(folder, 0o755);
  } catch (error) {
    throw new Failure(
      `Cannot create the run folder ${folder} (${String(codeOf(error))}). Run as root, or choose a --run-dir.`,
    );
  }
  checkRunDir(folder);
}

/** What is at a path: null if nothing is, and undefined if we may not look, as after dropping root. */
export function entryAt(path: string): Stats | null | undefined {
  try {
    return lstatSync(path);
  } catch (error) {
    return codeOf(error) === 'ENOENT' ? null : undefined;
  }
}
