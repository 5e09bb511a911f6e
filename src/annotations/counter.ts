import type { Addon } from './addon.js';
import { reportWrong, toName, toOptions } from './arguments.js';
import type { Counter, CounterOptions } from './types.js';

function toLimit(value: unknown): number | undefined {
  if (value === undefined || Number.isFinite(value)) return value as number | undefined;
  reportWrong("A counter's min and max must be finite numbers", value);
  return undefined;
}

function toSample(value: unknown): number {
  if (typeof value === 'bigint') return toSample(Number(value));
  if (typeof value === 'number') return Number.isFinite(value) ? value : NaN;
  if (value !== undefined) reportWrong("A counter's value must be a number", value);
  return NaN;
}

/** The viewer draws a sample back to the one before it, so each value is sampled as it begins and again as it ends. */
export function createCounter(addon: Addon, domain: number, name: string, options?: CounterOptions): Counter {
  const { unit = '', min, max } = toOptions(options);
  const id = addon.addCounter(domain, { name, unit: toName(unit), min: toLimit(min), max: toLimit(max) });
  let current: number | undefined;
  return {
    set(value) {
      if (current !== undefined) addon.sample(domain, id, current);
      current = toSample(value);
      if (!Number.isNaN(current)) addon.sample(domain, id, current);
    },
  };
}
