import type { Batch } from '../../src/model/batch.js';
import { type Family, helpOf, LiveMetrics } from '../aggregate/live-metrics.js';
import { type Point, UTILIZATION_BOUNDS } from '../aggregate/point.js';
import { type Format, type Line, renderBeginnings, renderHeading } from './client.js';

/** OpenMetrics asks for "1.0", not "1". */
const BUCKET_LABELS = [
  ...UTILIZATION_BOUNDS.map((bound) => (Number.isInteger(bound) ? bound.toFixed(1) : String(bound))),
  '+Inf',
];

interface Section {
  readonly heading: Record<Format, string>;
  readonly rows: readonly Row[];
}

interface Row {
  readonly point: Point;
  /** Its lines, up to their values. */
  beginnings: readonly string[];
}

function linesOf({ series: { field, labels: all }, counts }: Point): Line[] {
  const labels = Object.fromEntries(field.labels.filter((name) => all[name]).map((name) => [name, all[name]]));
  if (!counts) return [{ metricName: field.name, labels }];
  return [
    ...BUCKET_LABELS.map((le) => ({ metricName: `${field.name}_bucket`, labels: { ...labels, le } })),
    { metricName: `${field.name}_sum`, labels },
    { metricName: `${field.name}_count`, labels },
  ];
}

function textOf({ point: { value, exact, counts }, beginnings }: Row): string {
  if (value === undefined) return '';
  if (!counts) return `${beginnings[0]}${exact?.toString() ?? value}\n`;
  let text = '';
  let windows = 0;
  counts.forEach((count, bucket) => (text += `${beginnings[bucket]}${(windows += count)}\n`));
  return `${text}${beginnings[counts.length]}${value}\n${beginnings[counts.length + 1]}${windows}\n`;
}

/** The live metrics in Prometheus's formats. */
export class Exposition {
  readonly metrics = new LiveMetrics();
  private readonly rows = new WeakMap<Point, Row>();
  private sections: readonly Section[] = [];
  private layoutVersion = 0;

  /** Await it before the next call. */
  async write(batch: Batch): Promise<void> {
    this.metrics.write(batch);
    if (this.layoutVersion === this.metrics.layoutVersion) return;
    this.layoutVersion = this.metrics.layoutVersion;
    const families = [...this.metrics.families.values()].sort((a, b) => (a.field.name < b.field.name ? -1 : 1));
    this.sections = await Promise.all(families.map((family) => this.layOut(family)));
  }

  render(format: Format): Buffer {
    const chunks: Buffer[] = [];
    let text = '';
    for (const { heading, rows } of this.sections) {
      if (rows.some(({ point }) => point.value !== undefined)) text += heading[format];
      for (const row of rows) {
        text += textOf(row);
        // One string of all the pieces would outlive the young generation, and be copied by each collection.
        if (text.length < 32_000) continue;
        chunks.push(Buffer.from(text));
        text = '';
      }
    }
    chunks.push(Buffer.from(format === 'openmetrics' ? `${text}# EOF\n` : text));
    return Buffer.concat(chunks);
  }

  private async layOut(family: Family): Promise<Section> {
    const heading = { name: family.field.name, help: helpOf(family), type: family.type };
    const rows = [...family.points.values()].map((point) => this.rows.get(point) ?? { point, beginnings: [] });
    const fresh = rows.filter(({ beginnings }) => beginnings.length === 0);
    const beginnings = await renderBeginnings(
      heading,
      fresh.flatMap(({ point }) => linesOf(point)),
    );
    const each = beginnings.length / fresh.length;
    fresh.forEach((row, index) => {
      row.beginnings = beginnings.slice(index * each, (index + 1) * each);
      this.rows.set(row.point, row);
    });
    return { heading: await renderHeading(heading), rows };
  }
}
