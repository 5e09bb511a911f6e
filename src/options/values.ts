// Readers for values as people type them. Each throws a UsageError that names the flag.

import { UsageError } from '../support/errors.js';
import { listed } from '../support/text.js';
import { MICROSECOND, MILLISECOND, SECOND } from '../support/time.js';

const TIME_UNITS = new Map([
  ...['us', 'µs', 'μs'].map((name) => [name, MICROSECOND] as const),
  ['ms', MILLISECOND],
  ...['s', 'sec'].map((name) => [name, SECOND] as const),
  ...['m', 'min'].map((name) => [name, 60 * SECOND] as const),
  ['h', 3600 * SECOND],
]);

/** Nanoseconds. A number without a unit is in `bareUnit`. */
export function parseDuration(flag: string, text: string, bareUnit: 'ms' | 's'): number {
  const match = /^(\d+\.?\d*|\.\d+)\s*(\S*)$/.exec(text.trim().toLowerCase());
  const unit = TIME_UNITS.get(match?.[2] || bareUnit);
  if (match && unit) return Math.round(Number(match[1]) * unit);
  const bare = bareUnit === 'ms' ? 'milliseconds' : 'seconds';
  throw new UsageError(`--${flag} "${text}" is not a time. Give ${bare}, or add a unit, as in 100us, 2.5ms, 2s or 5m.`);
}

export function parseChoice<Name extends string>(flag: string, text: string, choices: readonly Name[]): Name {
  const choice = choices.find((name) => name === text.trim().toLowerCase());
  if (choice === undefined) throw new UsageError(`Unknown ${flag} "${text}". Choose from: ${listed(choices)}.`);
  return choice;
}

export function parseWholeNumber(flag: string, text: string): number {
  if (!/^\d{1,9}$/.test(text.trim())) throw new UsageError(`--${flag} takes whole numbers from 0 up, not "${text}".`);
  return Number(text);
}

export function parseSwitch(flag: string, text: string): boolean {
  if (/^(1|true|yes|on)$/i.test(text.trim())) return true;
  if (/^(0|false|no|off)$/i.test(text.trim())) return false;
  throw new UsageError(`${flag} is "${text}". Set it to 1 or 0.`);
}

/** The distinct items of a list that may be given with separators, as repeats, or both. */
export function splitList(flag: string, texts: readonly string[], separators = /[\s,;]/): string[] {
  const items = texts.flatMap((text) => text.split(separators)).map((item) => item.trim());
  if (!items.some(Boolean)) throw new UsageError(`--${flag} is empty. Give it a value, or leave it out.`);
  return [...new Set(items.filter(Boolean))];
}
