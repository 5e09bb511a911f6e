import { MILLISECOND, now } from './time.js';

/** Of the interval: how much too soon a first call may come. */
const MAX_EARLINESS = 0.25;

interface Round {
  readonly began: number;
  readonly timer: NodeJS.Timeout;
  readonly actions: Set<() => void>;
}

/** By interval. */
const latest = new Map<number, Round>();

/**
 * An interval timer that does not keep the process alive. The result stops it.
 * Those that start at about the same time fire together, since waking the event loop costs more than most of them.
 */
export function repeat(interval: number, action: () => void): () => void {
  const known = latest.get(interval);
  const round = known && now() - known.began < interval * MAX_EARLINESS ? known : startRound(interval);
  round.actions.add(action);
  return () => {
    round.actions.delete(action);
    if (round.actions.size > 0) return;
    clearInterval(round.timer);
    if (latest.get(interval) === round) latest.delete(interval);
  };
}

function startRound(interval: number): Round {
  const actions = new Set<() => void>();
  const timer = setInterval(() => actions.forEach((action) => action()), interval / MILLISECOND).unref();
  const round = { began: now(), timer, actions };
  latest.set(interval, round);
  return round;
}
