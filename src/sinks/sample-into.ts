import type { Batch } from '../model/batch.js';
import type { Options } from '../options/options.js';
import { LiveSession } from '../session/session.js';
import type { SinkChoice } from './registry.js';
import { SinkSet } from './sink-set.js';

interface Sampling<Result> {
  readonly options: Options;
  /** Called once the sources and sinks are open. Sampling stops when it settles. */
  readonly until: (session: LiveSession) => Promise<Result>;
  readonly log?: (message: string) => void;
  /** What the sinks get, if not the session itself. */
  readonly batchesOf?: (session: LiveSession) => AsyncIterable<Batch>;
}

/** Opens the sources, then the sinks, and feeds them. Both are closed before it settles, with what `until` gave. */
export async function sampleInto<Result>(
  choices: readonly SinkChoice[],
  { options, until, log, batchesOf }: Sampling<Result>,
): Promise<Result> {
  const session = await LiveSession.open(options);
  try {
    const sinks = await SinkSet.open(choices, log, options);
    const ended = until(session).finally(() => session.close());
    const consumed = sinks.consume(batchesOf?.(session) ?? session);
    const [result] = await Promise.all([ended.finally(() => consumed), consumed]);
    return result;
  } finally {
    await session.close();
  }
}
