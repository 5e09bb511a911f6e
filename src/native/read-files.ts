import { getSystemErrorName } from 'node:util';
import { addon, detached } from './addon.js';

/** A file's bytes, or why it could not be read, such as `ENOENT`. */
export type FileResult = Buffer | string;

/**
 * Reads kernel files of up to 16 KiB, in order, on one thread of their own.
 * Use it for any file that a driver answers: a stuck read through `node:fs` would keep the process from exiting.
 */
export async function readFiles(paths: readonly string[]): Promise<FileResult[]> {
  return resultsOf(await readTogether(paths));
}

/** The bytes of all files end to end, and the size of each, or its errno negated. */
export interface FilesRead {
  readonly bytes: Buffer;
  readonly sizes: Int32Array;
}

export const readTogether = (paths: readonly string[]): Promise<FilesRead> => detached(addon().readFiles(paths));

export function resultsOf({ bytes, sizes }: FilesRead): FileResult[] {
  let end = 0;
  return Array.from(sizes, (size) => (size < 0 ? getSystemErrorName(size) : bytes.subarray(end, (end += size))));
}

/** The file's text without surrounding blanks or NUL padding. */
export function textOf(result: FileResult): string | undefined {
  return typeof result === 'string' ? undefined : result.toString().replaceAll('\0', '').trim();
}

export async function readTexts(paths: readonly string[]): Promise<(string | undefined)[]> {
  return (await readFiles(paths)).map(textOf);
}
