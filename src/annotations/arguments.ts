// A program must behave the same with a profiler as without, so a wrong argument is reported and never thrown.

import { inspect } from 'node:util';
import { warn } from '../support/text.js';
import type { ColorName } from './types.js';

const COLORS = new Map<string, number>(
  Object.entries({
    red: 0xe5484d,
    orange: 0xf5923e,
    yellow: 0xf2d02e,
    green: 0x76b900,
    cyan: 0x33c3d6,
    blue: 0x4c8df6,
    purple: 0x9d6fe0,
    magenta: 0xe060c0,
    gray: 0x9a9a9a,
  } satisfies Record<ColorName, number>),
);
const OPAQUE = 0xff000000;
/** Nsight Systems throws when a counter's name does not fit its buffer. */
const MAX_NAME = 1000;
const reported = new Set<string>();

/** Says each problem once, however often a loop repeats it. */
export function warnOnce(problem: string, detail = (): string => ''): void {
  if (reported.has(problem)) return;
  reported.add(problem);
  warn(`nvtx: ${problem}${detail()}`);
}

function cut(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

function shown(value: unknown): string {
  return cut(inspect(value, { depth: 0, maxArrayLength: 3, breakLength: Infinity, customInspect: false }), 80);
}

export function reportWrong(rule: string, value: unknown): void {
  warnOnce(rule, () => `, not ${shown(value)}.`);
}

export function isUint32(value: unknown): value is number {
  return typeof value === 'number' && value >>> 0 === value;
}

export function toName(value: unknown): string {
  if (typeof value === 'string') return cut(value, MAX_NAME);
  reportWrong('A name must be a string', value);
  return shown(value);
}

/** The options, with values of any type, since JavaScript callers are not checked. */
export function toOptions<Options extends object>(value: Options | undefined): { [Key in keyof Options]?: unknown } {
  if (value !== undefined && typeof value !== 'object') reportWrong('Options must be an object', value);
  return value ?? {};
}

function parseColor(text: string): number | undefined {
  const digits = /^#([\da-f]{3}|[\da-f]{6})$/.exec(text)?.[1];
  if (digits === undefined) return COLORS.get(text === 'grey' ? 'gray' : text);
  return parseInt(digits.length === 3 ? digits.replace(/./g, '$&$&') : digits, 16);
}

export function toArgb(value: unknown): number | undefined {
  if (value === undefined) return undefined;
  const color = typeof value === 'string' ? (COLORS.get(value) ?? parseColor(value.trim().toLowerCase())) : value;
  if (isUint32(color)) return color > 0xffffff ? color : OPAQUE + color;
  reportWrong(`A color must be '#rrggbb', 0xRRGGBB or one of ${[...COLORS.keys()].join(', ')}`, value);
  return undefined;
}

/** A bigint for what is recorded as an integer. */
export function toPayload(value: unknown): number | bigint | undefined {
  if (value === undefined) return undefined;
  if (typeof value === 'number') return Number.isSafeInteger(value) ? BigInt(value) : value;
  if (typeof value === 'bigint' && value >= -(2n ** 63n) && value < 2n ** 64n) return value;
  reportWrong('A payload must be a number or a bigint of 64 bits', value);
  return undefined;
}
