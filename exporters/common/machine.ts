import type { WriterOptions } from '../../src/recording/batch-writer.js';
import { SECOND, within } from '../../src/support/time.js';
import type { BuiltInContext } from './context.js';

/** The samplers' rings hold 3 s, and nothing empties them until the sinks are open. */
const MAX_WAIT = 1.5 * SECOND;

/** Starts to describe the machine for a recording. That takes root, so it waits where root is about to be dropped. */
export async function beginDescribing({
  describeMachine,
  options,
}: BuiltInContext): Promise<Pick<WriterOptions, 'machine'>> {
  const machine = describeMachine?.();
  if (machine && options?.user !== undefined) await within(MAX_WAIT, machine, undefined);
  return { machine };
}
