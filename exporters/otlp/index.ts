import { hostname } from 'node:os';
import { detectResources, envDetector, type Resource, resourceFromAttributes } from '@opentelemetry/resources';
import { MeterProvider } from '@opentelemetry/sdk-metrics';
import type { SinkContext, SinkFactory } from '../../src/model/sink.js';
import { codeOf, messageOf } from '../../src/support/errors.js';
import { packageVersion } from '../../src/support/package.js';
import { SECOND, within } from '../../src/support/time.js';
import { type Exporter, PushReader } from './reader.js';
import { readSettings, type Settings } from './settings.js';

/** The SDK would go on retrying for ten seconds. */
const LAST_EXPORT_TIME = SECOND;

function describeMachine(): Resource {
  return resourceFromAttributes({
    'service.name': 'lanescope',
    'service.version': packageVersion(),
    // A `serve` and a plugin on one machine count from different starts, so they must not share series.
    'service.instance.id': `${hostname()}:${process.pid}`,
    'host.name': hostname(),
  }).merge(detectResources({ detectors: [envDetector] }));
}

async function createExporter({ protocol, url, compression }: Settings): Promise<Exporter> {
  const { OTLPMetricExporter } = await (protocol === 'grpc'
    ? import('@opentelemetry/exporter-metrics-otlp-grpc')
    : import('@opentelemetry/exporter-metrics-otlp-proto'));
  // The type of `compression` is an enum of these strings, in a package that we do not depend on.
  return new OTLPMetricExporter({ url: url.href, compression: compression as never });
}

function reasonOf(error: unknown): string {
  const code = codeOf(error) ?? '';
  if (/^\d{3}$/.test(code)) return `HTTP ${code} ${messageOf(error)}`;
  // A name with several addresses fails with an AggregateError, whose message is empty.
  return messageOf(error).replace(/[.\s]*Resolution note:\s*$/, '') || code;
}

/** Counts every failed export, and tells the user only when exports begin to fail and when they work again. */
class Outages {
  private isFailing = false;

  constructor(
    private readonly settings: Settings,
    private readonly context: SinkContext,
  ) {}

  report(error: unknown): void {
    const { protocol, url } = this.settings;
    const receiver = protocol === 'grpc' ? url.origin.replace('http', 'grpc') : url.origin + url.pathname;
    if (error !== undefined) this.context.countFailure();
    if (this.isFailing === (error !== undefined)) return;
    this.isFailing = !this.isFailing;
    const remedy =
      protocol !== 'grpc' && url.port === '4317' ? 'That port is usually for grpc://' : 'Check the receiver';
    this.context.log(
      this.isFailing
        ? `Cannot send to ${receiver}: ${reasonOf(error)}. ${remedy}; totals go on counting meanwhile.`
        : `Sending to ${receiver} works again.`,
    );
  }
}

/** Sends to an OTLP receiver. The target is its URL. */
const createOtlpSink: SinkFactory = async (context) => {
  const settings = readSettings(context.target);
  const outages = new Outages(settings, context);
  const reader = new PushReader(await createExporter(settings), settings.interval, (error) => outages.report(error));
  const provider = new MeterProvider({ resource: describeMachine(), readers: [reader] });
  return {
    write: (batch) => reader.write(batch),
    async close() {
      const isLate = await within(LAST_EXPORT_TIME, provider.shutdown(), true);
      if (isLate) outages.report(new Error('it did not take the last export within a second'));
    },
  };
};
export default createOtlpSink;
