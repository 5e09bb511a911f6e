import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { Agent, type IncomingMessage } from 'node:http';
import { Agent as TlsAgent } from 'node:https';
import { convertLegacyHttpOptions, createOtlpHttpExportDelegate } from '@opentelemetry/otlp-exporter-base/node-http';
import { MetricsExporterMetricsHelper, ProtobufMetricsSerializer } from '@opentelemetry/otlp-transformer';
import { type ClientFactory, exportThrough } from './client.js';
import { outcomeOfError, outcomeOfHttp } from './replies.js';

/** Node publishes each request and the head of each reply on these. */
const [REQUESTS, REPLIES] = ['http.client.request.start', 'http.client.response.finish'];

interface Published {
  readonly request: { readonly agent?: Agent };
  readonly response?: IncomingMessage;
}

/** The SDK sends and retries, and limits the size of a reply. We listen in, for the reply to its last try. */
const createHttpClient: ClientFactory = ({ url, compression }, tls) => {
  const agent = new (url.protocol === 'https:' ? TlsAgent : Agent)({ keepAlive: true, ...tls });
  const config = { url: url.href, compression, httpAgentOptions: () => agent };
  const delegate = createOtlpHttpExportDelegate(
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- the SDK has no other way in to its OTEL_* variables
    convertLegacyHttpOptions(config, 'METRICS', 'v1/metrics', { 'Content-Type': 'application/x-protobuf' }),
    ProtobufMetricsSerializer,
    'otlp_http_metric_exporter',
    MetricsExporterMetricsHelper,
    undefined,
  );
  return {
    async send(metrics) {
      const last: { head?: IncomingMessage; chunks: Buffer[] } = { chunks: [] };
      const listen = (message: unknown): void => {
        const { request, response } = message as Published;
        if (request.agent !== agent) return;
        Object.assign(last, { head: response, chunks: [] });
        response?.on('data', (chunk: Buffer) => last.chunks.push(chunk));
      };
      for (const channel of [REQUESTS, REPLIES]) subscribe(channel, listen);
      const error = await exportThrough(delegate, metrics);
      for (const channel of [REQUESTS, REPLIES]) unsubscribe(channel, listen);
      return last.head ? outcomeOfHttp({ head: last.head, body: Buffer.concat(last.chunks) }) : outcomeOfError(error);
    },
    close: () => delegate.shutdown().then(() => agent.destroy()),
  };
};
export default createHttpClient;
