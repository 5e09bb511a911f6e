import { parseChoice, parseDuration, parseSelector, type Selector, splitList, unlessAll } from '../settings/values.js';
import { UsageError } from '../support/errors.js';
import { MODULES } from '../support/modules.js';
import { MILLISECOND } from '../support/time.js';

export const FILTER_NAMES = ['source', 'module', 'device', 'port', 'interface'] as const;
export type FilterName = (typeof FILTER_NAMES)[number];

/** What is wanted, with names in lower case. Without a list, all are. */
export type Filters = Partial<
  Record<'source' | 'module' | 'interface', readonly string[]> & Record<'device' | 'port', readonly Selector[]>
>;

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

export function parseSelection(flags: SelectionFlags): Selection {
  const some = <Item>(filter: FilterName, parse: (item: string) => Item): readonly Item[] | undefined =>
    flags[filter] === undefined ? undefined : unlessAll(parse)(splitList(filter, [flags[filter]].flat().map(String)));
  const filters = {
    source: some('source', (name) => name.toLowerCase()),
    module: some('module', (name) => parseChoice('module', name, MODULES)),
    device: some('device', (item) => parseSelector('device', item)),
    port: some('port', (item) => parseSelector('port', item)),
    interface: some('interface', (name) => name.toLowerCase()),
  };
  const [from, to] = (['from', 'to'] as const).map((flag) =>
    flags[flag] === undefined ? undefined : parseMoment(flag, String(flags[flag])),
  );
  return { filters, from, to };
}
