import type { IOtlpExportDelegate } from '@opentelemetry/otlp-exporter-base';
import type { ResourceMetrics } from '@opentelemetry/sdk-metrics';
import type { Outcome } from './replies.js';
import type { Settings, TlsFiles } from './settings.js';

/** Sends to one receiver, an export at a time. */
export interface Client {
  /** Settles when the retries that fit into the timeout are over. */
  send(metrics: ResourceMetrics): Promise<Outcome>;
  /** Lets an export under way finish. */
  close(): Promise<void>;
}

export type ClientFactory = (settings: Settings, tls: TlsFiles) => Client;

/** The SDK's error, or undefined if it saw none. */
export function exportThrough(
  delegate: IOtlpExportDelegate<ResourceMetrics>,
  metrics: ResourceMetrics,
): Promise<Error | undefined> {
  return new Promise((resolve) => delegate.export(metrics, ({ error }) => resolve(error)));
}
