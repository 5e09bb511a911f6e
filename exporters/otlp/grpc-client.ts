import { setTimeout as sleep } from 'node:timers/promises';
import {
  convertLegacyOtlpGrpcOptions,
  createInsecureCredentials,
  createOtlpGrpcExportDelegate,
  createSslCredentials,
} from '@opentelemetry/otlp-grpc-exporter-base';
import { MetricsExporterMetricsHelper, ProtobufMetricsSerializer } from '@opentelemetry/otlp-transformer';
import type { ResourceMetrics } from '@opentelemetry/sdk-metrics';
import { MILLISECOND, now, SECOND } from '../../src/support/time.js';
import { type ClientFactory, exportThrough } from './client.js';
import { type Outcome, outcomeOfGrpcError, outcomeOfSuccess } from './replies.js';

const MAX_RETRIES = 5;
const BACKOFF = 1.5;
const JITTER = 0.2;

/** The SDK does not retry over gRPC. This does so on the schedule that the SDK has for HTTP. */
const createGrpcClient: ClientFactory = ({ url, compression }, { ca, key, cert }) => {
  const credentials =
    url.protocol === 'https:'
      ? createSslCredentials(...[ca, key, cert].map((pem) => (pem === undefined ? undefined : Buffer.from(pem))))
      : createInsecureCredentials();
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- the SDK has no other way in to its OTEL_* variables
  const options = convertLegacyOtlpGrpcOptions({ url: url.href, compression, credentials }, 'METRICS');
  let reply: Uint8Array = new Uint8Array();
  const delegate = createOtlpGrpcExportDelegate(
    options,
    { ...ProtobufMetricsSerializer, deserializeResponse: (bytes) => void (reply = bytes) },
    'otlp_grpc_metric_exporter',
    MetricsExporterMetricsHelper,
    undefined,
    'MetricsExportService',
    '/opentelemetry.proto.collector.metrics.v1.MetricsService/Export',
  );
  const sendOnce = async (metrics: ResourceMetrics): Promise<Outcome> => {
    const error = await exportThrough(delegate, metrics);
    return error ? outcomeOfGrpcError(error) : outcomeOfSuccess('gRPC OK', reply);
  };
  return {
    async send(metrics) {
      const deadline = now() + options.timeoutMillis * MILLISECOND;
      for (let retries = 0; ; retries++) {
        const outcome = await sendOnce(metrics);
        const pause = outcome.pause ?? SECOND * BACKOFF ** retries * (1 + JITTER * (2 * Math.random() - 1));
        if (outcome.fate !== 'undelivered' || retries === MAX_RETRIES || now() + pause > deadline) return outcome;
        await sleep(pause / MILLISECOND);
      }
    },
    close: () => delegate.shutdown(),
  };
};
export default createGrpcClient;
