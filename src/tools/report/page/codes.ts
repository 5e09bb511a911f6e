// A value in 16 bits, on a logarithmic scale below the highest of its line. That one and 0 are exact, and the rest
// are within 0.03% over twelve decades, so a trickle keeps its digits beside a burst.

import type { Line } from './data.js';

/** In place of a value, while its link is down. It is below every value, so it never wins a peak. */
export const DOWN = -Infinity;

const CODES = { missing: 0, down: 1, zero: 2, top: 0xffff };
const STEPS_PER_OCTAVE = 1536;

type Bounds = Pick<Line, 'low' | 'high'>;

export function encode(value: number, { low, high }: Bounds): number {
  if (Number.isNaN(value)) return CODES.missing;
  if (value === DOWN) return CODES.down;
  const floor = Math.min(low, 0);
  if (value <= floor) return CODES.zero;
  const steps = Math.round(Math.log2((value - floor) / (high - floor)) * STEPS_PER_OCTAVE);
  return Math.min(Math.max(CODES.top + steps, CODES.zero + 1), CODES.top);
}

export function decode(code: number, { low, high }: Bounds): number {
  if (code === CODES.missing) return NaN;
  if (code === CODES.down) return DOWN;
  const floor = Math.min(low, 0);
  return code === CODES.zero
    ? floor
    : floor + (high - floor) * Math.exp((code - CODES.top) * (Math.LN2 / STEPS_PER_OCTAVE));
}
