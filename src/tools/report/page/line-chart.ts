import uPlot from 'uplot';
import type { Chart, Section } from './data.js';
import { createPlot } from './plot.js';
import { add, colours, formatValue, type View } from './view.js';

const CHART_HEIGHT = 150;
const WHOLE_STEPS = Array.from({ length: 19 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();

/** A subject keeps its colour through a section, where a chart has one line for each and there are enough colours. */
function colourNumbers({ lines }: Chart, subjects: readonly string[]): number[] {
  const numbers = lines.map(({ subject }) => subjects.indexOf(subject) % colours('lines').length);
  return new Set(numbers).size === lines.length ? numbers : lines.map((_, index) => index);
}

function drawChart(
  holder: HTMLElement,
  view: View,
  chart: Chart,
  entries: readonly HTMLElement[],
  colourOf: (index: number) => string,
): void {
  const { lines, symbol } = chart;
  // uPlot wants null for a gap, and a step needs a point at its far end.
  const points = (line: number): (number | null)[] => {
    const values = Array.from(view.line(line), (value) => (Number.isNaN(value) ? null : value));
    return [...values, values[values.length - 1]];
  };
  const paths = uPlot.paths.stepped?.({ align: 1 });
  const plot = createPlot(holder, view, {
    height: CHART_HEIGHT,
    padding: [8, 24, 0, 0],
    series: lines.map((_, index) => ({ stroke: () => colourOf(index), width: 1.5, paths, points: { show: false } })),
    data: () => [view.times, ...lines.map(({ line }) => points(line))],
    valueScale: { range: (_, low, high) => [Math.min(low * 1.05, 0), high > 0 ? high * 1.05 : 1] },
    valueAxis: {
      space: 24,
      ...(['lanes', 'B', 'B/s'].includes(symbol) && { incrs: WHOLE_STEPS }),
      values: (_, ticks) => ticks.map((tick) => formatValue(tick, symbol)),
    },
    onCursor(times) {
      lines.forEach(({ line }, index) => {
        const output = entries[index].lastChild as HTMLElement;
        output.textContent = times ? formatValue(view.valueBetween(view.line(line), ...times), symbol) : '';
      });
      return [];
    },
  });
  entries.forEach((entry, index) =>
    entry.addEventListener('click', () => {
      const show = entry.ariaPressed === 'false';
      entry.ariaPressed = String(show);
      plot.setSeries(index + 1, { show });
    }),
  );
}

function addChart(parent: HTMLElement, view: View, chart: Chart, subjects: readonly string[]): void {
  const figure = add(parent, 'figure');
  const caption = add(figure, 'figcaption');
  add(caption, 'h4', { textContent: chart.title });
  if (chart.about) add(caption, 'div', { className: 'note', textContent: chart.about });
  const numbers = colourNumbers(chart, subjects);
  const colourOf = (index: number): string => colours('lines')[numbers[index]];
  const entries = chart.lines.map(({ label }, index) => {
    const entry = add(caption, 'button', { className: 'entry', title: `${label}\nClick to hide or show` });
    entry.ariaPressed = 'true';
    const swatch = add(entry, 'i');
    swatch.style.background = colourOf(index);
    view.addEventListener('repaint', () => (swatch.style.background = colourOf(index)));
    add(entry, 'span', { textContent: label });
    add(entry, 'output');
    return entry;
  });
  if (chart.quieterLines > 0)
    add(caption, 'div', { className: 'note', textContent: `${chart.quieterLines} lower lines are left out` });

  // A server can have hundreds of charts, so each is drawn when it comes near the screen.
  const holder = add(figure, 'div');
  const observer = new IntersectionObserver(
    (changes) => {
      if (!changes.some(({ isIntersecting }) => isIntersecting)) return;
      observer.disconnect();
      drawChart(holder, view, chart, entries, colourOf);
    },
    { rootMargin: '1500px' },
  );
  observer.observe(holder);
}

export function addSection(parent: HTMLElement, view: View, { title, charts }: Section): void {
  const details = add(parent, 'details', { className: 'card' });
  details.open = true;
  add(details, 'summary', { textContent: title });
  const subjects = [...new Set(charts.flatMap(({ lines }) => lines.map(({ subject }) => subject)))];
  for (const chart of charts) addChart(details, view, chart, subjects);
}
