// Chooses which series the page draws, and where.

import { UNIT_SYMBOLS } from '../../model/field.js';
import { titleOf } from '../../model/table.js';
import { capitalized } from '../../support/text.js';
import type { Chart, HeatRow, Section } from './page/data.js';
import type { Extremes } from './survey.js';

const MAX_LINES_OF_A_CHART = 12;
const MAX_HEAT_ROWS = 64;
const MAX_LINES = 1200;

export interface Layout {
  /** What the line numbers in the rest stand for. */
  readonly lines: readonly Extremes[];
  readonly heatRows: readonly HeatRow[];
  readonly quieterRows: number;
  readonly sections: readonly Section[];
  readonly omittedCharts: number;
}

function groupBy(items: readonly Extremes[], keyOf: (item: Extremes) => string): Extremes[][] {
  const groups = new Map<string, Extremes[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return [...groups.values()];
}

/** The `most` items that score highest, in their own order. */
function best<Item>(items: readonly Item[], most: number, scoreOf: (item: Item) => number): Item[] {
  const kept = new Set(items.toSorted((a, b) => scoreOf(b) - scoreOf(a)).slice(0, most));
  return items.filter((item) => kept.has(item));
}

const isCounter = ({ series }: Extremes): boolean => series.field.kind === 'counter';
const heightOf = (each: Extremes): number => each.high - (isCounter(each) ? each.first : 0);
const isTraffic = ({ series }: Extremes): boolean =>
  series.direction !== undefined && ['rate', 'utilization'].includes(series.field.role ?? '');

/** A server has thousands of error counters, link states and flags. One that never moved or was never set needs no line. */
function isWorthALine({ series: { field }, low, high }: Extremes): boolean {
  return high > low || !(field.kind === 'counter' || field.module === 'link' || (field.unit === 'count' && high === 0));
}

/** Lines share a chart if they share a scale, which plain numbers of different fields do not. */
function chartKey(each: Extremes): string {
  const { field, direction } = each.series;
  const isPlain = field.unit === 'count' && field.role !== 'errors';
  return [field.module, isPlain ? field.name : field.unit, field.kind, field.role, isTraffic(each) && direction].join();
}

function chartOf(all: readonly Extremes[], lineOf: (each: Extremes) => number): Chart {
  const shown = best(all, MAX_LINES_OF_A_CHART, heightOf);
  const { field, title } = shown[0].series;
  const isOneTitle = shown.every(({ series }) => series.title === title);
  const isOneSubject = shown.every(({ series }) => series.subject === shown[0].series.subject);
  const heading = isOneTitle ? title : capitalized(field.role === 'errors' ? 'errors' : String(field.module));
  return {
    title: `${heading}${isCounter(shown[0]) ? ', since the start' : ''}`,
    about: isOneSubject && !isOneTitle ? shown[0].series.subject : '',
    symbol: UNIT_SYMBOLS[field.unit],
    quieterLines: all.length - shown.length,
    lines: shown.map((each) => {
      const { subject, title } = each.series;
      return {
        line: lineOf(each),
        subject,
        label: isOneTitle ? subject : isOneSubject ? title : `${title}, ${subject}`,
      };
    }),
  };
}

export function layOut(extremes: readonly Extremes[]): Layout {
  const numbers = new Map<Extremes, number>();
  const lineOf = (each: Extremes): number => numbers.get(each) ?? numbers.set(each, numbers.size).size - 1;
  const isSwitch = ({ table }: Extremes): number => Number(table.chip !== undefined);
  const measured = extremes.filter(({ first }) => !Number.isNaN(first)).sort((a, b) => isSwitch(b) - isSwitch(a));
  const titles = groupBy(measured, ({ table }) => titleOf(table));

  const ports = titles.flatMap((all) => groupBy(all.filter(isTraffic), ({ series }) => series.subject));
  const withRole = (port: readonly Extremes[], role: string): Extremes[] =>
    port.filter(({ series }) => series.field.role === role);
  const heatRows = best(ports, MAX_HEAT_ROWS, (port) => Math.max(0, ...port.map(heightOf))).map((port) => ({
    group: titleOf(port[0].table),
    label: port[0].series.subject,
    rate: withRole(port, 'rate').map(lineOf),
    utilization: withRole(port, 'utilization').map(lineOf),
  }));

  let omittedCharts = 0;
  const sections = titles.flatMap((all) => {
    const rank = ([{ series }]: Extremes[]): number =>
      ['utilization', 'errors', 'rate'].indexOf(series.field.role ?? '');
    const groups = groupBy(all.filter(isWorthALine), chartKey).sort((a, b) => rank(b) - rank(a));
    const charts = groups.flatMap((group) => (numbers.size < MAX_LINES ? chartOf(group, lineOf) : []));
    omittedCharts += groups.length - charts.length;
    return charts.length > 0 ? { title: titleOf(all[0].table), charts } : [];
  });
  return { lines: [...numbers.keys()], heatRows, quieterRows: ports.length - heatRows.length, sections, omittedCharts };
}
