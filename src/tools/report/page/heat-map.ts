import type uPlot from 'uplot';
import type { HeatRow } from './data.js';
import { createPlot, TIME_AXIS_HEIGHT } from './plot.js';
import { add, byId, colours, formatValue, type View } from './view.js';

/** As in the style sheet. */
const ROW_HEIGHT = 18;
const SHADES = 64;
const MEASURES = {
  utilization: { name: 'Share of link capacity', symbol: '%' },
  rate: { name: 'Throughput', symbol: 'B/s' },
};
type Measure = keyof typeof MEASURES;

function shades(): string[] {
  const stops = colours('heat');
  return Array.from({ length: SHADES }, (_, shade) => {
    const place = (shade / SHADES) * (stops.length - 1);
    return `color-mix(in srgb, ${stops[Math.floor(place) + 1]} ${(place % 1) * 100}%, ${stops[Math.floor(place)]})`;
  });
}

/** A row for each port, coloured by its busier direction. */
export class HeatMap {
  private measure: Measure;
  /** Undefined for a heading. */
  private rows: (HeatRow | undefined)[] = [];
  private readonly caption = add(byId('heat-map'), 'figcaption');

  constructor(private readonly view: View) {
    const { heatRows } = view.data;
    const measures = (['utilization', 'rate'] as const).filter((each) => heatRows.some((row) => row[each].length > 0));
    const select = byId('measure') as HTMLSelectElement;
    for (const each of measures) add(select, 'option', { textContent: MEASURES[each].name });
    [this.measure] = measures;
    const spec = {
      height: this.label(),
      padding: [0, 24, 0, 0] as uPlot.Padding,
      series: [{}],
      data: (): uPlot.AlignedData => [[...view.whole], [null, null]],
      valueScale: { range: [0, 1] as [number, number] },
      valueAxis: { values: () => [], grid: { show: false } },
      paint: (plot: uPlot) => this.paint(plot),
      onCursor: (times: readonly [number, number] | undefined, top: number) => this.describe(times, top),
    };
    const plot = createPlot(add(byId('heat-map'), 'div'), view, spec);
    select.addEventListener('change', () => {
      this.measure = measures[select.selectedIndex];
      spec.height = this.label();
      plot.setSize({ width: plot.width, height: spec.height });
    });
  }

  /** Lists the rows that have the chosen measure. Returns the height that they need. */
  private label(): number {
    const shown = this.view.data.heatRows.filter((row) => row[this.measure].length > 0);
    this.caption.replaceChildren();
    this.rows = shown.flatMap((row, index) => {
      const isFirst = row.group !== shown[index - 1]?.group;
      if (isFirst)
        add(this.caption, 'div', { className: 'heat-label group', textContent: row.group, title: row.group });
      add(this.caption, 'div', { className: 'heat-label', textContent: row.label, title: row.label });
      return isFirst ? [undefined, row] : [row];
    });
    return this.rows.length * ROW_HEIGHT + TIME_AXIS_HEIGHT;
  }

  private linesOf(row: HeatRow | undefined): Float32Array[] {
    return row?.[this.measure].map((line) => this.view.line(line)) ?? [];
  }

  private valueOf(lines: readonly Float32Array[], from: number, to: number): number {
    const values = lines.map((line) => this.view.valueBetween(line, from, to)).filter((value) => !Number.isNaN(value));
    return values.length > 0 ? Math.max(...values) : NaN;
  }

  private paint(plot: uPlot): void {
    const { ctx, bbox } = plot;
    const all = this.rows.map((row) => this.linesOf(row));
    const highest = (line: Float32Array): number => line.reduce((high, value) => (value > high ? value : high), 1);
    const top = this.measure === 'utilization' ? 1 : Math.max(...all.flat().map(highest));
    const palette = shades();
    const height = bbox.height / this.rows.length;
    const step = Math.ceil(2 * devicePixelRatio);
    ctx.save();
    ctx.clearRect(bbox.left - 1, bbox.top, bbox.width + 2, bbox.height);
    all.forEach((lines, row) => {
      for (let x = Math.floor(bbox.left); x < bbox.left + bbox.width; x += step) {
        const value = this.valueOf(lines, plot.posToVal(x, 'x', true), plot.posToVal(x + step, 'x', true));
        if (Number.isNaN(value)) continue;
        ctx.fillStyle = palette[Math.min(Math.ceil((value / top) * (SHADES - 1)), SHADES - 1)];
        ctx.fillRect(x, Math.round(bbox.top + row * height), step, Math.round(height - 2 * devicePixelRatio));
      }
    });
    ctx.restore();

    const key = byId('heat-key');
    key.replaceChildren('The busier direction. Blank is not measured. 0');
    add(key, 'i').style.background = `linear-gradient(to right, ${colours('heat').join()})`;
    key.append(formatValue(top, MEASURES[this.measure].symbol));
  }

  private describe(times: readonly [number, number] | undefined, top: number): string[] {
    const row = this.rows.at(Math.floor(top / ROW_HEIGHT));
    if (!times || !row) return [];
    return [`${row.label}: ${formatValue(this.valueOf(this.linesOf(row), ...times), MEASURES[this.measure].symbol)}`];
  }
}
