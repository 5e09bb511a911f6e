import { detectResources, envDetector, type Resource, resourceFromAttributes } from '@opentelemetry/resources';
import { MeterProvider, type ResourceMetrics } from '@opentelemetry/sdk-metrics';
import { hostname } from 'node:os';
import type { Sink } from '../../src/model/sink.js';
import { packageVersion } from '../../src/support/package.js';
import { SECOND, within } from '../../src/support/time.js';
import type { BuiltInContext } from '../common/context.js';
import { Outages } from './outages.js';
import { PushReader } from './reader.js';
import { type Outcome, outcomeOfError } from './replies.js';
import { followTlsFiles, readSettings } from './settings.js';

/** Retries would go on for ten seconds. */
const LAST_EXPORT_TIME = SECOND;

function describeMachine({ isDaemon }: BuiltInContext): Resource {
  return resourceFromAttributes({
    'service.name': 'lanescope',
    'service.version': packageVersion(),
    // `serve` keeps its series across restarts. Anything beside it counts from another start, so it must not share them.
    'service.instance.id': isDaemon ? hostname() : `${hostname()}:${process.pid}`,
    'host.name': hostname(),
  }).merge(detectResources({ detectors: [envDetector] }));
}

/** Sends to an OTLP receiver. The target is its URL. */
export default async function createOtlpSink(context: BuiltInContext): Promise<Sink> {
  const settings = readSettings(context.target);
  const { default: createClient } = await (settings.protocol === 'grpc'
    ? import('./grpc-client.js')
    : import('./http-client.js'));
  const tls = followTlsFiles(context.log);
  let current = { files: tls.value, client: createClient(settings, tls.value) };
  const send = async (metrics: ResourceMetrics): Promise<Outcome> => {
    if (current.files !== tls.value) {
      await current.client.close();
      current = { files: tls.value, client: createClient(settings, tls.value) };
    }
    return current.client.send(metrics);
  };
  const outages = new Outages(settings, context);
  const reader = new PushReader(settings, send, (outcome) => outages.report(outcome));
  const provider = new MeterProvider({ resource: describeMachine(context), readers: [reader] });
  return {
    write(batch) {
      reader.write(batch);
      context.wantBatchBy?.(reader.nextExport);
    },
    async close() {
      tls.close();
      const closed = provider.shutdown().then(() => current.client.close());
      const isLate = await within(LAST_EXPORT_TIME, closed, true);
      if (isLate) outages.report(outcomeOfError('it did not take the last export within a second'));
    },
  };
}
