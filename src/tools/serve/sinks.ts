import { chooseSink, type SinkChoice } from '../../session/sinks/registry.js';
import type { Options } from '../../settings/options.js';
import { UsageError } from '../../support/errors.js';
import { chooseHistorySink } from './history-sink.js';

const variable = (name: string): string | undefined => process.env[name]?.trim() || undefined;

/** An endpoint in the environment is enough for any other OpenTelemetry program, unless it is switched off there. */
function environmentAsksForOtlp(): boolean {
  const endpoint = variable('OTEL_EXPORTER_OTLP_METRICS_ENDPOINT') ?? variable('OTEL_EXPORTER_OTLP_ENDPOINT');
  const isDisabled = variable('OTEL_SDK_DISABLED')?.toLowerCase() === 'true';
  return endpoint !== undefined && !isDisabled && /\botlp\b/i.test(variable('OTEL_METRICS_EXPORTER') ?? 'otlp');
}

/** The sinks of `serve`: those of `--sink`, and those that `--listen` and `--otlp` or their defaults stand for. */
export async function chooseServeSinks(options: Options): Promise<SinkChoice[]> {
  const { sinks, otlp, listen } = options;
  const choices = [...(await chooseHistorySink(options)), ...(await Promise.all(sinks.map(chooseSink)))];
  const has = (name: string): boolean => choices.some((choice) => choice.name === name);
  const add = async (name: string, target: string | undefined): Promise<number> =>
    choices.push({ ...(await chooseSink(name)), target });

  if (otlp !== undefined || (!has('otlp') && environmentAsksForOtlp())) await add('otlp', otlp);

  if (listen === undefined ? !has('prometheus') : listen.trim().toLowerCase() !== 'off')
    await add('prometheus', listen);
  if (choices.length === 0) throw new UsageError('With --listen off, nothing gets the samples. Add --otlp or --sink.');
  return choices.map((choice) => ({ ...choice, create: (context) => choice.create({ ...context, isDaemon: true }) }));
}
