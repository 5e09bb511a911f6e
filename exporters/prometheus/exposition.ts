import { type Metric, Registry, type RegistryContentType } from 'prom-client';
import type { Labels } from '../../src/model/table.js';
import { type Family, helpOf, type LiveMetrics } from '../common/live-metrics.js';
import { type Point, UTILIZATION_BOUNDS } from '../common/point.js';

export type Format = 'text' | 'openmetrics';

export const CONTENT_TYPES: Record<Format, RegistryContentType> = {
  text: Registry.PROMETHEUS_CONTENT_TYPE,
  openmetrics: Registry.OPENMETRICS_CONTENT_TYPE,
};

/** OpenMetrics asks for "1.0", not "1". */
const BUCKETS = [...UTILIZATION_BOUNDS.map((le) => (Number.isInteger(le) ? le.toFixed(1) : String(le))), '+Inf'].map(
  (le) => ({ le }),
);

/** A line as prom-client takes it. It escapes each object of `sharedLabels` only once. */
interface Line {
  readonly metricName?: string;
  readonly labels?: Labels;
  readonly sharedLabels: Labels;
  readonly value: number;
}

const labelsByPoint = new WeakMap<Point, Labels>();

function labelsOf(point: Point): Labels {
  const { field, labels } = point.series;
  const known =
    labelsByPoint.get(point) ??
    Object.fromEntries(field.labels.filter((name) => labels[name]).map((name) => [name, labels[name]]));
  labelsByPoint.set(point, known);
  return known;
}

/** prom-client writes only doubles. A total too large for one goes into `huge`, and its place there, negated, stands in. */
function linesOf({ field: { name }, points }: Family, huge: bigint[]): Line[] {
  const lines: Line[] = [];
  for (const point of points.values()) {
    const { value, exact, counts } = point;
    if (value === undefined) continue;
    const sharedLabels = labelsOf(point);
    if (!counts) {
      lines.push({ sharedLabels, value: exact === undefined ? value : -huge.push(exact) });
      continue;
    }
    let windows = 0;
    counts.forEach((count, at) =>
      lines.push({ metricName: `${name}_bucket`, sharedLabels, labels: BUCKETS[at], value: (windows += count) }),
    );
    lines.push(
      { metricName: `${name}_sum`, sharedLabels, value },
      { metricName: `${name}_count`, sharedLabels, value: windows },
    );
  }
  return lines;
}

const ENDINGS: Record<Format, Buffer> = { text: Buffer.from('\n'), openmetrics: Buffer.from('# EOF\n') };

/** Its lines as they are at the call, without the format's ending. None if it has no values. */
async function renderFamily(family: Family, format: Format): Promise<Buffer> {
  const huge: bigint[] = [];
  // OpenMetrics wants quotes escaped in a help text, which prom-client leaves out.
  const help = helpOf(family).replaceAll('"', "'");
  const metric = { name: family.field.name, help, type: family.type, values: linesOf(family, huge), get: () => metric };
  if (metric.values.length === 0) return Buffer.alloc(0);
  const registry = new Registry<RegistryContentType>();
  registry.setContentType(CONTENT_TYPES[format]);
  // A registry takes anything with `get`. Its types admit only its own classes, none of which can be given totals.
  registry.registerMetric(metric as unknown as Metric);
  const text = await registry.metrics();
  const withTotal = (_: string, line: string, place: string): string => `${line} ${String(huge[Number(place) - 1])}`;
  const bytes = Buffer.from(
    huge.length === 0 ? text : text.replace(/^(\w+_total(?:\{[^\n]*\})?) -(\d+)$/gm, withTotal),
  );
  return format === 'text' ? bytes : bytes.subarray(0, -ENDINGS.openmetrics.length);
}

/** Most families, such as those of links and their errors, stay the same from one scrape to the next. */
const rendered = new WeakMap<Family, { version: number; format: Format; lines: Promise<Buffer> }>();

function linesFor(family: Family, format: Format): Promise<Buffer> {
  const known = rendered.get(family);
  if (known?.version === family.version && known.format === format) return known.lines;
  const lines = renderFamily(family, format);
  rendered.set(family, { version: family.version, format, lines });
  return lines;
}

/** The live metrics as they are at the call, in one of Prometheus's formats. */
export async function render({ families }: LiveMetrics, format: Format): Promise<Buffer> {
  const sorted = [...families.values()].sort((a, b) => (a.field.name < b.field.name ? -1 : 1));
  const parts = (await Promise.all(sorted.map((family) => linesFor(family, format)))).filter(
    ({ length }) => length > 0,
  );
  if (format === 'openmetrics') return Buffer.concat([...parts, ENDINGS.openmetrics]);
  return parts.length === 0 ? ENDINGS.text : Buffer.concat(parts.flatMap((part) => [ENDINGS.text, part]).slice(1));
}
