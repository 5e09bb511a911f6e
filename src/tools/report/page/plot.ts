// What the heat map and the line charts have in common: the time axis, zooming, events and the tip.

import uPlot from 'uplot';
import { byId, colours, type View } from './view.js';

const VALUE_AXIS_WIDTH = 76;
export const TIME_AXIS_HEIGHT = 28;
/** Pixels within which the pointer counts as on an event. */
const REACH = 5;

export interface PlotSpec extends Pick<uPlot.Options, 'height' | 'series' | 'padding'> {
  readonly data: () => uPlot.AlignedData;
  readonly valueScale: uPlot.Scale;
  readonly valueAxis: uPlot.Axis;
  readonly paint?: (plot: uPlot) => void;
  /** Told of the times under the cursor, or of none. What it returns is shown beside the pointer. */
  readonly onCursor: (times: readonly [number, number] | undefined, top: number) => string[];
}

const pointer = { x: 0, y: 0 };
addEventListener('mousemove', ({ clientX, clientY }) => Object.assign(pointer, { x: clientX, y: clientY }), true);

function showTip(lines: readonly string[]): void {
  const tip = byId('tip');
  tip.hidden = false;
  tip.textContent = lines.join('\n');
  tip.style.left = '0';
  tip.style.left = `${Math.max(Math.min(pointer.x + 14, innerWidth - tip.offsetWidth - 20), 0)}px`;
  tip.style.top = `${Math.min(pointer.y + 16, innerHeight - tip.offsetHeight)}px`;
}

function paintEvents(plot: uPlot, { data }: View): void {
  const { ctx, bbox } = plot;
  ctx.save();
  [ctx.strokeStyle] = colours('warning');
  ctx.lineWidth = devicePixelRatio;
  ctx.setLineDash([4 * devicePixelRatio, 3 * devicePixelRatio]);
  ctx.beginPath();
  for (const { time } of data.events) {
    const x = Math.round(plot.valToPos(time, 'x', true)) + 0.5;
    if (x < bbox.left || x > bbox.left + bbox.width + 1) continue;
    ctx.moveTo(x, bbox.top);
    ctx.lineTo(x, bbox.top + bbox.height);
  }
  ctx.stroke();
  ctx.restore();
}

function followCursor(plot: uPlot, { data }: View, spec: PlotSpec): void {
  const { left = -1, top = -1 } = plot.cursor;
  const timeAt = (x: number): number => plot.posToVal(x, 'x');
  const lines = spec.onCursor(left < 0 ? undefined : [timeAt(left - 1), timeAt(left + 1)], top);
  if (left < 0 || !plot.over.matches(':hover')) return;
  const near = data.events.filter(({ time }) => time >= timeAt(left - REACH) && time <= timeAt(left + REACH));
  const clock = new Date(data.began + timeAt(left) * 1000).toISOString().slice(11, -1);
  showTip([`${timeAt(left).toFixed(3)} s (${clock} UTC)`, ...lines, ...near.slice(0, 5).map(({ message }) => message)]);
}

export function createPlot(holder: HTMLElement, view: View, spec: PlotSpec): uPlot {
  const [soft, rule] = ['soft', 'rule'].map((name) => () => colours(name)[0]);
  const axis = {
    stroke: soft,
    font: '12px system-ui, sans-serif',
    grid: { stroke: rule, width: 1 },
    ticks: { show: false },
  };
  const zoomToSelection = (plot: uPlot): void => {
    const { left, width } = plot.select;
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    if (width > 2) view.zoom(plot.posToVal(left, 'x'), plot.posToVal(left + width, 'x'));
  };
  const options: uPlot.Options = {
    width: holder.clientWidth,
    height: spec.height,
    padding: spec.padding,
    legend: { show: false },
    series: [{}, ...spec.series],
    scales: { x: { time: false, range: () => [...view.range] }, y: spec.valueScale },
    axes: [
      {
        ...axis,
        size: TIME_AXIS_HEIGHT,
        space: 80,
        values: (_, times) => times.map((time) => `${Number(time.toFixed(6))} s`),
      },
      { ...axis, size: VALUE_AXIS_WIDTH, ...spec.valueAxis },
    ],
    cursor: {
      y: false,
      points: { show: false },
      drag: { setScale: false },
      sync: { key: 'time', filters: { pub: (type) => type === 'mousemove' } },
    },
    hooks: {
      draw: [(plot) => spec.paint?.(plot), (plot) => paintEvents(plot, view)],
      setCursor: [(plot) => followCursor(plot, view, spec)],
      setSelect: [zoomToSelection],
    },
  };
  const plot = new uPlot(options, spec.data(), holder);
  plot.over.addEventListener('dblclick', () => view.zoom(...view.whole));
  plot.over.addEventListener('mouseleave', () => (byId('tip').hidden = true));
  view.addEventListener('zoom', () => plot.setScale('x', { min: view.range[0], max: view.range[1] }));
  view.addEventListener('repaint', () => {
    plot.setData(spec.data());
    plot.redraw(true, true);
  });
  new ResizeObserver(() => {
    if (holder.clientWidth > 0 && holder.clientWidth !== plot.width)
      plot.setSize({ width: holder.clientWidth, height: spec.height });
  }).observe(holder);
  return plot;
}
