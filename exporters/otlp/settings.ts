// The SDK answers a setting that it cannot read by silently using its default, which may send data elsewhere or not at
// all. So the settings that decide where and how often are read here, and the SDK's own are checked first.

import { validateHeaderName, validateHeaderValue } from 'node:http';
import { CompressionAlgorithm } from '@opentelemetry/otlp-exporter-base';
import { AggregationTemporality } from '@opentelemetry/sdk-metrics';
import { parseChoice, parseSwitch } from '../../src/settings/values.js';
import { UsageError } from '../../src/support/errors.js';
import { Reloaded } from '../../src/support/reloaded.js';
import { MILLISECOND } from '../../src/support/time.js';
import type { BuiltInContext } from '../common/context.js';
import { checkCertificates, checkIdentity } from '../common/pem.js';

const PREFIX = 'OTEL_EXPORTER_OTLP_';
const PROTOCOLS = ['http/protobuf', 'grpc'] as const;
const METRICS_PATH = '/v1/metrics';

type Environment = NodeJS.ProcessEnv;

export interface Settings {
  readonly protocol: (typeof PROTOCOLS)[number];
  /** Always http or https, which is also how the SDK tells gRPC without TLS from gRPC with it. */
  readonly url: URL;
  readonly interval: number;
  readonly compression: CompressionAlgorithm;
  readonly temporality: AggregationTemporality;
}

/** PEM texts. */
export type TlsFiles = Readonly<Partial<Record<'ca' | 'cert' | 'key', string>>>;

interface Variable {
  readonly name: string;
  readonly value: string;
}

function firstSet(environment: Environment, ...names: string[]): Variable | undefined {
  return names.map((name) => ({ name, value: environment[name]?.trim() ?? '' })).find(({ value }) => value !== '');
}

/** The variable for metrics alone wins over the one for all signals. */
const exporterVariable = (environment: Environment, suffix: string): Variable | undefined =>
  firstSet(environment, `${PREFIX}METRICS_${suffix}`, PREFIX + suffix);

function choice<Name extends string>(variable: Variable | undefined, choices: readonly Name[]): Name {
  return variable ? parseChoice(variable.name, variable.value, choices) : choices[0];
}

function milliseconds(variable: Variable | undefined): number | undefined {
  if (!variable || /^0*[1-9]\d{0,8}$/.test(variable.value)) return variable && Number(variable.value);
  throw new UsageError(`${variable.name} is "${variable.value}". Give a whole number of milliseconds, such as 10000.`);
}

function parseUrl({ name, value }: Variable): URL {
  // Messages do not quote what may hold a password.
  if (/^[^/]*(\/\/)?[^/]*@/.test(value)) {
    throw new UsageError(`${name} holds credentials. Send them in a header, with ${PREFIX}HEADERS.`);
  }
  const web = value.replace(/^grpc(s?):/i, 'http$1:');
  if (/^https?:\/\/[^/]/i.test(web) && URL.canParse(web)) return new URL(web);
  throw new UsageError(`${name} "${value}" is not a URL such as http://localhost:4318 or grpc://localhost:4317.`);
}

function readDestination(target: string | undefined, environment: Environment): Pick<Settings, 'protocol' | 'url'> {
  const endpoint =
    target === undefined
      ? exporterVariable(environment, 'ENDPOINT')
      : { name: 'The OTLP address', value: target.trim() };
  const isGrpcUrl = /^grpcs?:/i.test(endpoint?.value ?? '');
  const protocol = isGrpcUrl ? 'grpc' : choice(exporterVariable(environment, 'PROTOCOL'), PROTOCOLS);
  const { name, value } = endpoint ?? { name: '', value: `http://localhost:${protocol === 'grpc' ? 4317 : 4318}` };
  if (protocol === 'grpc') {
    const insecure = exporterVariable(environment, 'INSECURE');
    const scheme = insecure && parseSwitch(insecure.name, insecure.value) ? 'http://' : 'https://';
    return { protocol, url: parseUrl({ name, value: /^[^/]+:\d+$/.test(value) ? scheme + value : value }) };
  }
  const url = parseUrl({ name, value });
  if (name === `${PREFIX}ENDPOINT` || (url.pathname === '/' && name !== `${PREFIX}METRICS_ENDPOINT`)) {
    url.pathname = url.pathname.replace(/\/$/, '') + METRICS_PATH;
  }
  return { protocol, url };
}

/** The SDK drops a whole list of resource attributes for one bad item, and fails on a bad header at each export. */
function checkPairs(variable: Variable | undefined, check: (key: string, value: string) => void): void {
  variable?.value.split(',').forEach((item, index) => {
    if (item.trim() === '') return;
    try {
      const [key, value = ''] = item.split(/=(.*)/s).map((part) => part.trim()) as [string, string?];
      if (key === '' || !item.includes('=')) throw new Error();
      check(key, value);
    } catch {
      throw new UsageError(`Item ${index + 1} of ${variable.name} is not KEY=VALUE, with both percent-encoded.`);
    }
  });
}

function checkHeader(key: string, value: string): void {
  validateHeaderName(decodeURIComponent(key));
  validateHeaderValue(key, decodeURIComponent(value));
}

function checkAttribute(key: string, value: string): void {
  if (value.includes('=') || [key, value].some((text) => decodeURIComponent(text).length > 255)) throw new Error();
}

/** `target` is the URL from the command line, which wins over the environment. */
export function readSettings(target: string | undefined, environment: Environment = process.env): Settings {
  const variable = (suffix: string): Variable | undefined => exporterVariable(environment, suffix);
  const preference = firstSet(environment, `${PREFIX}METRICS_TEMPORALITY_PREFERENCE`);
  const isCumulative = choice(preference, ['cumulative', 'delta', 'lowmemory']) === 'cumulative';
  milliseconds(variable('TIMEOUT'));
  for (const name of ['HEADERS', 'METRICS_HEADERS']) checkPairs(firstSet(environment, PREFIX + name), checkHeader);
  checkPairs(firstSet(environment, 'OTEL_RESOURCE_ATTRIBUTES'), checkAttribute);
  return {
    ...readDestination(target, environment),
    interval: (milliseconds(firstSet(environment, 'OTEL_METRIC_EXPORT_INTERVAL')) ?? 60_000) * MILLISECOND,
    compression: choice(variable('COMPRESSION'), [CompressionAlgorithm.NONE, CompressionAlgorithm.GZIP]),
    temporality: isCumulative ? AggregationTemporality.CUMULATIVE : AggregationTemporality.DELTA,
  };
}

/** The SDK would read these only once, for gRPC after `--user` has dropped root, and go on without those it cannot. */
export function followTlsFiles(
  log: BuiltInContext['log'],
  environment: Environment = process.env,
): Reloaded<string, TlsFiles> {
  const variables = ['CERTIFICATE', 'CLIENT_CERTIFICATE', 'CLIENT_KEY'].map((end) =>
    exporterVariable(environment, end),
  );
  return new Reloaded<string, TlsFiles>({
    what: 'the OTLP certificates',
    files: Object.fromEntries(variables.flatMap((each) => (each ? [[each.name, each.value]] : []))),
    parse(texts, old) {
      const [ca, cert, key] = variables.map((each) => each && ([each.name, texts[each.name] ?? ''] as const));
      if (ca) checkCertificates(ca);
      if (cert && key) checkIdentity(cert, key, old !== undefined);
      else if (cert ?? key) log(`Sending no client certificate: it needs ${PREFIX}CLIENT_CERTIFICATE and _CLIENT_KEY.`);
      return { ca: ca?.[1], ...(cert && key && { cert: cert[1], key: key[1] }) };
    },
    log,
  });
}
