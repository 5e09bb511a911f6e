// The application's ranges: a row for each name, and the instances of the chosen one.

import { counted } from '../../../support/text.js';
import { formatSeconds } from '../../../support/time.js';
import type { RangeRow, Span } from './data.js';
import { add, addButton, byId, moveWithArrows } from './dom.js';
import { formatSpan } from './format.js';
import { MAX_ROWS_OF_A_PLOT, Plot, type PlotSpec, ROW_HEIGHT, TIME_AXIS_HEIGHT } from './plot.js';
import { colour, LINE_COLOURS } from './theme.js';
import type { View } from './view.js';

const MAX_ROWS_SHOWN = 8;
const INSTANCES_AT_A_TIME = 8;
const LIST = 'ranges';

function describeBar(view: View, row: RangeRow, at: number): string {
  const { start, end, count } = view.values.bars(row);
  if (count[at] > 1) return `${counted(count[at], 'instance')} from ${formatSpan([start[at], end[at]])}`;
  const seconds = end[at] - start[at];
  return seconds > 0
    ? `${formatSpan([start[at], end[at]])} (${formatSeconds(seconds)})`
    : `at ${start[at].toFixed(6)} s`;
}

function addRows(parent: HTMLElement, view: View, rows: readonly RangeRow[], signal: AbortSignal): void {
  const figure = add(parent, 'figure', { className: 'rows' });
  const caption = add(figure, 'figcaption');
  const toggle = (row: RangeRow | undefined): void =>
    view.choose({ range: row && row !== view.range ? { name: row.name, domain: row.domain } : undefined });
  const buttons = rows.map((row) => {
    const properties = { id: `range ${row.domain} ${row.name}`, title: `${row.label}\nClick to show its instances` };
    const button = addButton(caption, properties, row.label, () => toggle(row));
    view.watch(() => (button.ariaPressed = String(row === view.range)), signal);
    return button;
  });
  moveWithArrows(caption, buttons);
  const rowAt = (y: number): RangeRow | undefined => rows[Math.floor(y / ROW_HEIGHT)];
  const spec: PlotSpec = {
    label: "The application's ranges over time",
    height: rows.length * ROW_HEIGHT + TIME_AXIS_HEIGHT,
    paint(painter) {
      const chosen = view.range;
      rows.forEach((row, at) => {
        const style =
          row === chosen ? colour('chosen') : colour(`line-${view.data.ranges.indexOf(row) % LINE_COLOURS}`);
        for (const [left, right] of painter.extents(view.values.bars(row))) {
          // A sliver of background tells apart instances that follow each other at once.
          const width = right - left > 4 ? right - left - 1 : Math.max(right - left, 1.5);
          painter.fill(style, left, at * ROW_HEIGHT + 2, width, ROW_HEIGHT - 4, chosen && row !== chosen ? 0.35 : 0.85);
        }
      });
    },
    describe({ time, pixel, y }) {
      const row = rowAt(y);
      if (!row) return { text: [] };
      const { start, end } = view.values.bars(row);
      const within = (reach: number): number =>
        start.findLastIndex((each, at) => each <= time + reach && end[at] >= time - reach);
      const at = within(0) >= 0 ? within(0) : within(2 * pixel);
      return { text: [at < 0 ? row.label : `${row.label}: ${describeBar(view, row, at)}`] };
    },
    onClick: (y) => toggle(rowAt(y)),
  };
  new Plot(add(figure, 'div'), view, spec, signal);
}

/** Each is a button that zooms to it. More come on request, since there can be thousands. */
function addInstances(parent: HTMLElement, view: View, row: RangeRow): void {
  const { start, end, count } = view.values.bars(row);
  const list = add(parent, 'div', { className: 'chips', id: 'instances' });
  add(
    list,
    'b',
    {},
    `${row.label}: ${counted(
      count.reduce((sum, each) => sum + each, 0),
      'instance',
    )}`,
  );
  const around = (at: number): Span => {
    const margin = (end[at] - start[at]) / 2 || (view.data.whole[1] - view.data.whole[0]) / 50;
    return [start[at] - margin, end[at] + margin];
  };
  const addInstance = (at: number, prefix = ''): HTMLElement =>
    addButton(list, { title: 'Zoom to it' }, prefix + describeBar(view, row, at), () =>
      view.choose({ zoom: around(at) }),
    );
  if (start.length > INSTANCES_AT_A_TIME && count.every((each) => each === 1)) {
    addInstance(
      start.reduce((most, _, at) => (end[at] - start[at] > end[most] - start[most] ? at : most), 0),
      'Longest: ',
    );
  }
  const addFrom = (first: number): HTMLElement | undefined => {
    const next = Math.min(first * 4 + INSTANCES_AT_A_TIME, start.length);
    const added = Array.from({ length: next - first }, (_, at) => addInstance(first + at));
    if (next === start.length) return added.at(0);
    const left = count.subarray(next).reduce((sum, each) => sum + each);
    const more = addButton(list, { className: 'more' }, `and ${left.toLocaleString('en')} more`, () => {
      more.remove();
      addFrom(next)?.focus();
    });
    return added.at(0);
  };
  addFrom(0);
}

export function showRangeRows(view: View): void {
  const { ranges } = view.data;
  if (ranges.length === 0) return;
  const section = byId('range-rows');
  section.hidden = false;
  const [rowHolder, instanceHolder] = [add(section, 'div'), add(section, 'div')];
  const shownOf = (): readonly RangeRow[] => {
    const chosen = view.range;
    return view.has('opened', LIST) ? ranges : ranges.filter((row, at) => at < MAX_ROWS_SHOWN || row === chosen);
  };
  const build = (signal: AbortSignal): void => {
    const shown = shownOf();
    for (let at = 0; at < shown.length; at += MAX_ROWS_OF_A_PLOT) {
      addRows(rowHolder, view, shown.slice(at, at + MAX_ROWS_OF_A_PLOT), signal);
    }
    view.addMore(rowHolder, LIST, ranges.length - shown.length);
  };
  view.rebuild(rowHolder, () => [view.has('opened', LIST), shownOf().map(({ label }) => label)], build);
  view.rebuild(
    instanceHolder,
    () => view.choices.range,
    () => view.range && addInstances(instanceHolder, view, view.range),
  );
}
