import { lstatSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Sink } from '../../src/model/sink.js';
import { splitEnding } from '../../src/recording/file-names.js';
import { UsageError } from '../../src/support/errors.js';
import type { BuiltInContext } from '../common/context.js';
import { beginDescribing } from '../common/machine.js';
import { FileSink } from './sink.js';

/** `run.arrows` is followed by `run.2.arrows`. It counts on from the highest, so the order holds when some are removed. */
function successorOf(path: string): string {
  if (lstatSync(dirname(path), { throwIfNoEntry: false }) === undefined) return path;
  const [stem, ending] = splitEnding(basename(path));
  const numbers = readdirSync(dirname(path), { withFileTypes: true }).map((entry) => {
    const { name } = entry;
    if (name === stem + ending) return Number(!entry.isDirectory());
    const digits = name.slice(stem.length + 1, name.length - ending.length);
    return name === `${stem}.${digits}${ending}` && /^\d{1,9}$/.test(digits) ? Number(digits) : 0;
  });
  const highest = numbers.reduce((most, number) => Math.max(most, number), 0);
  return highest === 0 ? path : join(dirname(path), `${stem}.${highest + 1}${ending}`);
}

/** The target is the path of a new recording. A daemon is restarted with the same one, and so goes on in a successor. */
export default async function createFileSink(context: BuiltInContext): Promise<Sink> {
  const { target, isDaemon, log } = context;
  if (!target) throw new UsageError('The file sink needs a path, as in: --sink file=run.arrows');
  const path = isDaemon ? successorOf(target) : target;
  const sink = await FileSink.open(path, { ...context, ...(await beginDescribing(context)) });
  if (path !== target) log(`Recording to ${path}, so that the earlier recording stays.`, 'info');
  return sink;
}
