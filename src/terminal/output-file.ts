import { createWriteStream, existsSync, realpathSync, rmSync, statSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { codeOf, Failure, reasonOf, UsageError } from '../support/errors.js';

export const STANDARD_OUTPUT = '-';

/** The first of `stem1.extension`, `stem2.extension` and so on that does not exist. */
export function unusedName(stem: string, extension: string): string {
  for (let number = 1; ; number++)
    if (!existsSync(stem + String(number) + extension)) return stem + String(number) + extension;
}

/** Throws, before any work is done, if `-o` cannot or must not be written. */
export function checkOutput(path: string, overwrite: boolean, input?: string): void {
  if (path.trim() === '') throw new UsageError('-o is empty. Give it a path.');
  if (!existsSync(dirname(resolve(path)))) throw new Failure(`There is no folder for ${path}. Create it first.`);
  if (!existsSync(path)) return;
  const output = statSync(path);
  const source = input !== undefined && existsSync(input) ? statSync(input) : undefined;
  if (output.isDirectory()) throw new Failure(`${path} is a folder. Give -o the name of a file.`);
  if (output.ino === source?.ino && output.dev === source.dev) {
    throw new UsageError(`${path} is the recording itself. Choose another -o.`);
  }
  if (!overwrite) throw new Failure(`${path} exists. Choose another -o, or add --force.`);
}

/** Streams to a file that appears only when it is whole, or to a device, a pipe or standard output. */
export async function writeOutput(
  path: string,
  chunks: AsyncIterable<string | Uint8Array>,
  flag = '-o',
): Promise<void> {
  if (path === STANDARD_OUTPUT) return pipeline(chunks, process.stdout, { end: false });
  const isSpecial = existsSync(path) && !statSync(path).isFile();
  const target = existsSync(path) && !isSpecial ? realpathSync(path) : path;
  const partial = join(dirname(target), `.lanescope-${process.pid}.partial`);
  const abandon = (signal: NodeJS.Signals): void => {
    rmSync(partial, { force: true });
    process.kill(process.pid, signal);
  };
  process.once('SIGINT', abandon).once('SIGTERM', abandon);
  const stream = createWriteStream(isSpecial ? path : partial, { flags: isSpecial ? 'w' : 'wx' });
  const closed = new Promise<void>((done) => stream.once('close', done));
  try {
    await pipeline(chunks, stream);
    if (!isSpecial) await rename(partial, target);
  } catch (error) {
    await closed;
    if (existsSync(partial)) rmSync(partial);
    throw codeOf(error) ? new Failure(`Cannot write ${path}: ${reasonOf(error)}. Choose another ${flag}.`) : error;
  } finally {
    process.off('SIGINT', abandon).off('SIGTERM', abandon);
  }
}
