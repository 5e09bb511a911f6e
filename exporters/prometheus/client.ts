// The only file that knows prom-client. It writes all the syntax: names, escaping, headers and content types.
// That costs microseconds a line, so each line is written once, and a scrape only puts values after the beginnings.

import { type Metric, Registry, type RegistryContentType } from 'prom-client';
import type { Labels } from '../../src/model/table.js';

export type Format = 'text' | 'openmetrics';

export const CONTENT_TYPES: Record<Format, RegistryContentType> = {
  text: Registry.PROMETHEUS_CONTENT_TYPE,
  openmetrics: Registry.OPENMETRICS_CONTENT_TYPE,
};

export interface Heading {
  readonly name: string;
  readonly help: string;
  readonly type: string;
}

export interface Line {
  readonly metricName: string;
  readonly labels: Labels;
}

/** The HELP line, the TYPE line, and a line with the value 0 for each of `lines`. */
async function render(format: Format, heading: Heading, lines: readonly Line[]): Promise<string[]> {
  const registry = new Registry<RegistryContentType>();
  registry.setContentType(CONTENT_TYPES[format]);
  const metric = { ...heading, get: () => ({ ...metric, values: lines.map((line) => ({ ...line, value: 0 })) }) };
  // A registry takes anything with `get`. Its types admit only its own classes, none of which can be given totals.
  registry.registerMetric(metric as unknown as Metric);
  return (await registry.metrics()).split('\n', lines.length + 2);
}

export async function renderHeading(heading: Heading): Promise<Record<Format, string>> {
  const text = (await render('text', heading, [])).join('\n');
  const openmetrics = (await render('openmetrics', heading, [])).join('\n');
  // OpenMetrics wants quotes escaped in help texts too, which prom-client leaves out.
  return { text: `${text}\n`, openmetrics: `${openmetrics.replaceAll('"', '\\"')}\n` };
}

/** Each line up to its value, which is the same in both formats. */
export async function renderBeginnings(heading: Heading, lines: readonly Line[]): Promise<string[]> {
  return (await render('text', heading, lines)).slice(2).map((line) => line.slice(0, -1));
}
