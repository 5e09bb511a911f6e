import { setTimeout as sleep } from 'node:timers/promises';

/** Of all sessions in the process, since a thread that is stuck in the driver outlasts its session. */
const underWay = new Set<string>();

/**
 * Runs `work` once no earlier work with this key is under way. So a driver that hangs holds one thread for each key,
 * however often it is tried. Rejects if `stop` comes first. The wait does not keep the process alive.
 */
export async function oneAtATime<Result>(key: string, stop: AbortSignal, work: () => Promise<Result>): Promise<Result> {
  while (underWay.has(key)) await sleep(20, undefined, { signal: stop, ref: false });
  underWay.add(key);
  try {
    return await work();
  } finally {
    underWay.delete(key);
  }
}
