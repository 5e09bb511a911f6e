import { readFileSync, statSync } from 'node:fs';

const MAX_BYTES = 2 ** 20;

/** The text of a file that others can put anything in place of. A pipe would never answer, and a device never end. */
export function readSmallFile(path: string): string {
  const file = statSync(path);
  if (!file.isFile() || file.size > MAX_BYTES) throw new Error('it is not a plain file of at most 1 MiB');
  return readFileSync(path, 'utf8');
}
