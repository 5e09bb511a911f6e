import type { SinkContext } from '../../src/model/sink.js';
import type { Machine } from '../../src/recording/machine.js';
import type { Options } from '../../src/settings/options.js';

/** What a built-in sink is told beyond the public contract. */
export interface BuiltInContext extends SinkContext {
  /** Those of the live session that feeds it, if one does. */
  readonly options?: Options;
  /** Where the batches come from. It never rejects. */
  readonly describeMachine?: () => Promise<Machine | undefined>;
}
