// Which lines share a chart, and what the charts are called.

import { grouped } from '../../../support/collections.js';
import { capitalized } from '../../../support/text.js';
import type { Line, PageData } from './data.js';

export interface Chart {
  /** Its name in the page's address. */
  readonly key: string;
  readonly title: string;
  readonly about: string;
  /** "%" stands for a ratio. */
  readonly symbol: string;
  readonly lines: readonly Line[];
  readonly labelOf: (line: Line) => string;
}

export function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => unknown): Item[][] {
  return [...grouped(items, keyOf).values()];
}

/** The `most` items that score highest, in their own order. */
export function best<Item>(items: readonly Item[], most: number, scoreOf: (item: Item) => number): Item[] {
  const scored = items.map((item) => ({ item, score: scoreOf(item) })).sort((a, b) => b.score - a.score);
  const kept = new Set(scored.slice(0, most).map(({ item }) => item));
  return items.filter((item) => kept.has(item));
}

/** The speed or width of a link that never changed, or that never was up. */
export function isSteadyLink({ scales }: PageData, { scale, low, high }: Line): boolean {
  return scales[scale].module === 'link' && low === high;
}

function chartOf({ ports, scales }: PageData, lines: readonly Line[], place: string): Chart {
  const [first] = lines;
  const { kind, module, role, symbol } = scales[first.scale];
  const isOneTitle = lines.every(({ title }) => title === first.title);
  const isOnePort = lines.every(({ port }) => port === first.port);
  const isOneGroup = lines.every(({ port }) => ports[port].group === ports[first.port].group);
  const heading = isOneTitle
    ? first.title
    : capitalized(role === 'errors' || role === 'utilization' ? role : String(module));
  const nameOf = ({ port }: Line): string => {
    const { label, group, switchIndex } = ports[port];
    return isOneGroup ? label : switchIndex === undefined ? `${label}, ${group}` : `Switch ${switchIndex}, ${label}`;
  };
  return {
    key: `${place}/${first.scale}/${heading}`,
    title: `${heading}${kind === 'counter' ? ', since the start' : ''}`,
    about: isOnePort && !isOneTitle ? nameOf(first) : '',
    symbol,
    lines,
    labelOf: (line) => (isOneTitle ? nameOf(line) : isOnePort ? line.title : `${line.title}, ${nameOf(line)}`),
  };
}

/** With `splitsDirections`, a link's two directions are in charts of their own. */
export function chartsOf(data: PageData, lines: readonly Line[], place: string, splitsDirections: boolean): Chart[] {
  const rank = ([{ scale }]: Line[]): number =>
    ['utilization', 'errors', 'rate'].indexOf(data.scales[scale].role ?? '');
  const groups = groupBy(lines, ({ scale, direction }) => `${scale} ${splitsDirections ? String(direction) : ''}`);
  return groups.sort((a, b) => rank(b) - rank(a)).map((group) => chartOf(data, group, place));
}
