import type { Batch } from '../model/batch.js';
import type { Options } from '../options/options.js';
import { Failure } from '../support/errors.js';
import { now } from '../support/time.js';
import { LiveSession } from './session.js';

/** The batches of a session that lasts `duration` once all its sources have started, or why there can be none. */
export async function glimpse(options: Options, duration: number): Promise<Batch[] | Failure> {
  try {
    const session = await LiveSession.open(options);
    let end = Infinity;
    void session.ready.then(() => (end = now() + duration));
    const batches = [];
    for await (const batch of session) {
      batches.push(batch);
      if (batch.time >= end) void session.close();
    }
    return batches;
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
}
