import { getSystemErrorMap } from 'node:util';
import { messageOf } from './errors.js';

/** The system's own words, such as "no space left on device", without the call and path that Node adds. */
export function reasonOf(error: unknown): string {
  const errno = error instanceof Error && 'errno' in error ? Number(error.errno) : NaN;
  return getSystemErrorMap().get(errno)?.[1] ?? messageOf(error);
}
