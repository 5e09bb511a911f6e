// What a range gets of a window that it covers only in part.

import type { Intervals } from './intervals.js';
import type { LinkWindows } from './link-windows.js';

/** Windows, with those of the same table that came just before and after, where they are at hand. */
export interface Neighbourhood {
  readonly windows: LinkWindows;
  readonly before: LinkWindows | undefined;
  readonly after: LinkWindows | undefined;
}

let rates = new Float64Array(0);

/** The values of the window that touches this one on one side, and where its row begins. */
function rowBeside(
  { windows, before, after }: Neighbourhood,
  window: number,
  side: -1 | 1,
): [ArrayLike<number>, number] | undefined {
  const own = windows.samples;
  const isInside = window + side >= 0 && window + side < own.count;
  const other = isInside ? own : (side < 0 ? before : after)?.samples;
  if (!other) return undefined;
  const at = isInside ? window + side : side < 0 ? other.count - 1 : 0;
  const touches = side < 0 ? other.end[at] === own.start[window] : other.start[at] === own.end[window];
  return touches ? [other.offsets, at * other.origins.length] : undefined;
}

/**
 * By series: the rates within the intervals numbered from `first` to before `next`. The next call overwrites them.
 * A window whose rate lies between those of its neighbours is taken to hold the step from the one to the other. That
 * keeps its bytes, and gives them to the phase on the right side of the edge. Undefined without both neighbours.
 */
export function ratesWithin(
  near: Neighbourhood,
  window: number,
  intervals: Intervals,
  first: number,
  next: number,
): Float64Array | undefined {
  const before = rowBeside(near, window, -1);
  const after = rowBeside(near, window, 1);
  if (!before || !after) return undefined;
  const { offsets, origins, start, end } = near.windows.samples;
  const from = start[window];
  const length = end[window] - from;
  const covered = intervals.covered(from, end[window], first, next);
  if (rates.length < origins.length) rates = new Float64Array(origins.length);
  for (const { rate: series } of near.windows.columns) {
    const rate = offsets[window * origins.length + series];
    const earlier = before[0][before[1] + series];
    const later = after[0][after[1] + series];
    rates[series] = rate;
    if (!((earlier - rate) * (rate - later) > 0)) continue;
    const step = from + (length * (rate - later)) / (earlier - later);
    const share = intervals.covered(from, step, first, next) / covered;
    rates[series] = earlier * share + later * (1 - share);
  }
  return rates;
}
