import type { Batch } from '../../model/batch.js';
import type { Options } from '../../settings/options.js';
import { keepHeapSmall } from '../../support/heap.js';
import { LiveSession } from '../session.js';
import type { SinkChoice } from './registry.js';
import { liveOrigin, SinkSet } from './sink-set.js';

interface Sampling {
  readonly options: Options;
  /** Called once the sources and sinks are open. Sampling stops when it settles, with an exit status or without. */
  readonly until: (session: LiveSession) => Promise<number> | Promise<void>;
  readonly observers?: Parameters<SinkSet['consume']>[1];
  readonly log?: (message: string) => void;
  readonly waitsForDrivers?: boolean;
  /** What the sinks get, if not the session itself. */
  readonly batchesOf?: (session: LiveSession) => AsyncIterable<Batch>;
}

/** Opens the sources, then the sinks, and feeds them. Both are closed before it settles, with the exit status. */
export async function sampleInto(
  choices: readonly SinkChoice[],
  { options, until, observers, log, waitsForDrivers, batchesOf }: Sampling,
): Promise<number> {
  keepHeapSmall();
  const session = await LiveSession.open(options, waitsForDrivers);
  try {
    const sinks = await SinkSet.open(choices, log, liveOrigin(options, session.pace, log));
    session.pace.relaxFor(choices);
    const ended = until(session).finally(() => session.close());
    const consumed = sinks.consume(batchesOf?.(session) ?? session, observers);
    const [result] = await Promise.all([ended.finally(() => consumed), consumed]);
    return typeof result === 'number' && result !== 0 ? result : Number(sinks.failedToClose);
  } finally {
    await session.close();
  }
}
