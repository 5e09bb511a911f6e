// What a receiver's reply means, by the OTLP specification. The SDK keeps replies to itself, and takes any 2xx for success.

import type { IncomingMessage } from 'node:http';
import { type IExportMetricsServiceResponse, ProtobufMetricsSerializer } from '@opentelemetry/otlp-transformer';
import protobuf from 'protobufjs';
import { codeOf, messageOf } from '../../src/support/errors.js';
import { counted } from '../../src/support/text.js';
import { MILLISECOND, SECOND } from '../../src/support/time.js';

const MAX_REASON_LENGTH = 300;
const RETRYABLE_HTTP = [429, 502, 503, 504];
/** CANCELLED, DEADLINE_EXCEEDED, ABORTED, OUT_OF_RANGE, UNAVAILABLE and DATA_LOSS. */
const RETRYABLE_GRPC = [1, 4, 10, 11, 14, 15];
const RESOURCE_EXHAUSTED = 8;

/** What came of one export. */
export interface Outcome {
  /** `refused` data must not be sent again, nor what is `partly taken`. `undelivered` data may be. */
  readonly fate: 'taken' | 'partly taken' | 'refused' | 'undelivered';
  /** Such as "HTTP 503". Empty without a reply. */
  readonly status: string;
  /** For people. With `taken`, the receiver's warning if it had one. */
  readonly reason?: string;
  /** For how long the receiver wants no request. */
  readonly pause?: number;
}

export interface HttpReply {
  readonly head: Pick<IncomingMessage, 'statusCode' | 'statusMessage' | 'headers'>;
  readonly body: Buffer;
}

/** The parts of google.rpc.Status and RetryInfo that we read. */
const { root } = protobuf.parse(`syntax = "proto3";
  message Status { string message = 2; repeated Detail details = 3; }
  message Detail { string type = 1; bytes value = 2; }
  message RetryInfo { Delay delay = 1; }
  message Delay { int32 seconds = 1; int32 nanos = 2; }`);

interface Messages {
  Status: { message: string; details: { type: string; value: Uint8Array }[] };
  RetryInfo: { delay: { seconds: number; nanos: number } | null };
}

/** Undefined if the bytes are something else. */
function decode<Name extends keyof Messages>(name: Name, bytes: Uint8Array): Messages[Name] | undefined {
  try {
    return root.lookupType(name).decode(bytes) as unknown as Messages[Name];
  } catch {
    return undefined;
  }
}

/** The receiver's own words, to follow ours. */
function quoted(words = ''): string {
  const text = words.trim().replace(/\.$/, '');
  return text && `: ${text.slice(0, MAX_REASON_LENGTH)}${text.length > MAX_REASON_LENGTH ? '…' : ''}`;
}

/** Some backends answer in JSON whatever they were sent. */
function parseResponse(body: Uint8Array, type: string): IExportMetricsServiceResponse | undefined {
  try {
    if (type.includes('html')) return undefined;
    if (body.length === 0 || !type.includes('json')) return ProtobufMetricsSerializer.deserializeResponse(body);
    const response = JSON.parse(Buffer.from(body).toString()) as object;
    return Object.keys(response).every((key) => key === 'partialSuccess') ? response : undefined;
  } catch {
    return undefined;
  }
}

/** A reply whose status says that all is well. */
export function outcomeOfSuccess(status: string, body: Uint8Array, type = ''): Outcome {
  const response = parseResponse(body, type);
  if (!response) {
    const reason = `${status}, but with ${type.split(';')[0] || 'a body'} that is no OTLP reply, as from a proxy`;
    return { fate: 'undelivered', status, reason };
  }
  const { rejectedDataPoints = 0, errorMessage } = response.partialSuccess ?? {};
  // JSON has it as a text.
  const rejected = Number(String(rejectedDataPoints));
  if (rejected > 0) {
    const reason = `${status}, but it rejected ${counted(rejected, 'point')}${quoted(errorMessage)}`;
    return { fate: 'partly taken', status, reason };
  }
  return { fate: 'taken', status, reason: errorMessage ? status + quoted(errorMessage) : undefined };
}

/** From a number of seconds, or a date. */
function parseRetryAfter(text = ''): number | undefined {
  const pause = /^\d+$/.test(text) ? Number(text) * SECOND : (Date.parse(text) - Date.now()) * MILLISECOND;
  return pause > 0 ? pause : undefined;
}

export function outcomeOfHttp({ head: { statusCode = 0, statusMessage, headers }, body }: HttpReply): Outcome {
  const [status, type = ''] = [`HTTP ${statusCode}`, headers['content-type']?.toLowerCase()];
  if (statusCode < 300) return outcomeOfSuccess(status, body, type);
  const words = type.includes('protobuf') ? decode('Status', body)?.message : type.includes('html') ? '' : String(body);
  const reason = `${status} ${statusMessage ?? ''}`.trim() + quoted(words);
  if (RETRYABLE_HTTP.includes(statusCode)) {
    return { fate: 'undelivered', status, reason, pause: parseRetryAfter(headers['retry-after']) };
  }
  // A redirect is not followed, so no receiver has seen the data.
  return { fate: statusCode < 400 ? 'undelivered' : 'refused', status, reason };
}

/** An export that got no reply. */
export function outcomeOfError(error: unknown): Outcome {
  // A name with several addresses fails with an AggregateError, whose message is empty.
  return { fate: 'undelivered', status: '', reason: messageOf(error) || codeOf(error) };
}

type GrpcError = Error & { code?: unknown; metadata?: { get(key: string): unknown[] } };

export function outcomeOfGrpcError(error: GrpcError): Outcome {
  const { code, metadata, message } = error;
  if (typeof code !== 'number') return outcomeOfError(error);
  const [trailer] = metadata?.get('grpc-status-details-bin') ?? [];
  const details = trailer instanceof Uint8Array ? decode('Status', trailer)?.details : undefined;
  const retryInfo = details?.find(({ type }) => type.endsWith('/google.rpc.RetryInfo'));
  const status = `gRPC ${code}`;
  const reason = `gRPC${quoted(message.replace(/[.\s]*Resolution note:\s*$/, '')).slice(1)}`;
  const isRetryable = RETRYABLE_GRPC.includes(code) || (code === RESOURCE_EXHAUSTED && retryInfo);
  if (!isRetryable) return { fate: 'refused', status, reason };
  const delay = retryInfo && decode('RetryInfo', retryInfo.value)?.delay;
  return { fate: 'undelivered', status, reason, pause: (delay && delay.seconds * SECOND + delay.nanos) || undefined };
}
