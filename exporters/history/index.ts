import { resolve } from 'node:path';
import type { Sink } from '../../src/model/sink.js';
import { accountOf } from '../../src/support/accounts.js';
import { UsageError } from '../../src/support/errors.js';
import type { BuiltInContext } from '../common/context.js';
import { beginDescribing } from '../common/machine.js';
import { HistorySink } from './sink.js';
import { parseSize } from './size.js';

/** The target is the history's folder. Its readers are those who may attach to the switches. */
export default async function createHistorySink(context: BuiltInContext): Promise<Sink> {
  const { target, options } = context;
  if (!target?.trim()) throw new UsageError('--history is empty. Give it a folder.');
  const self = { userId: process.geteuid?.() ?? 0, groupId: process.getegid?.() ?? 0 };
  return HistorySink.open(resolve(target), {
    ...context,
    size: parseSize(options?.historySize ?? '1GB'),
    writer: options?.user === undefined ? self : accountOf(options.user),
    readers: options?.groupId ?? self.groupId,
    ...(await beginDescribing(context)),
  });
}
