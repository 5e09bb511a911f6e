import { MODULES } from '../model/field.js';
import { parseChoice, parseDuration, parseWholeNumber, splitList } from '../options/values.js';
import { UsageError } from '../support/errors.js';
import { MILLISECOND } from '../support/time.js';

export const FILTER_NAMES = ['source', 'module', 'device', 'port', 'interface'] as const;
export type FilterName = (typeof FILTER_NAMES)[number];

/** The wanted names, in lower case. Without a list, all are wanted. */
export type Filters = Partial<Record<FilterName, readonly string[]>>;

/** Nanoseconds since the recording began, or since 1970. */
export interface Moment {
  readonly since: 'start' | '1970';
  readonly time: number;
}

/** The part of a recording that is wanted. */
export interface Selection {
  readonly filters: Filters;
  readonly from?: Moment;
  readonly to?: Moment;
}

export type SelectionFlags = Partial<Record<FilterName | 'from' | 'to', string | readonly string[] | boolean>>;

function parseMoment(flag: string, text: string): Moment {
  const date = /^(\d{4}-\d\d-\d\d)[T\s]+(\d\d:\d\d(?::\d\d(?:\.\d+)?)?)\s*(Z|UTC|[+-]\d\d:?\d\d)?$/.exec(
    text.trim().toUpperCase(),
  );
  if (!date) return { since: 'start', time: parseDuration(flag, text, 's') };
  const [, day, clock, zone = ''] = date;
  if (!zone) throw new UsageError(`--${flag} "${text}" has no time zone. Add Z for UTC, or an offset such as +02:00.`);
  const time = Date.parse(`${day}T${clock}${zone.replace('UTC', 'Z')}`) * MILLISECOND;
  // Date.parse would take 30 February for a day in March.
  if (Number.isNaN(time) || !new Date(day).toISOString().startsWith(day))
    throw new UsageError(`--${flag} "${text}" is no real time. Give one like 2026-03-01T14:30Z.`);
  return { since: '1970', time };
}

function parseName(filter: FilterName, text: string): string {
  if (filter === 'module') return parseChoice(filter, text, MODULES);
  return filter === 'device' || filter === 'port' ? String(parseWholeNumber(filter, text)) : text.toLowerCase();
}

export function parseSelection(flags: SelectionFlags): Selection {
  const filters: Filters = {};
  for (const filter of FILTER_NAMES) {
    const items = flags[filter] === undefined ? ['all'] : splitList(filter, [flags[filter]].flat().map(String));
    if (!items.some((item) => item.toLowerCase() === 'all'))
      filters[filter] = items.map((item) => parseName(filter, item));
  }
  const [from, to] = (['from', 'to'] as const).map((flag) =>
    flags[flag] === undefined ? undefined : parseMoment(flag, String(flags[flag])),
  );
  return { filters, from, to };
}
