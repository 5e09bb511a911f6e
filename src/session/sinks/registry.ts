import type { BuiltInContext } from '../../../exporters/common/context.js';
import type { Sink } from '../../model/sink.js';
import { expandPath } from '../../settings/values.js';
import { UsageError } from '../../support/errors.js';
import { listed } from '../../support/text.js';

/** Each is imported only when it is selected. */
const BUILT_IN_SINKS = new Map<string, () => Promise<{ default: SinkChoice['create'] }>>([
  ['nvtx', () => import('../../../exporters/nvtx/index.js')],
  ['prometheus', () => import('../../../exporters/prometheus/index.js')],
  ['otlp', () => import('../../../exporters/otlp/index.js')],
  ['file', () => import('../../../exporters/file/index.js')],
]);

/** These keep only the latest values, or pass them on at once. */
const LIVE_SINKS = ['nvtx', 'prometheus', 'otlp'];

export interface SinkChoice {
  readonly name: string;
  readonly target: string | undefined;
  readonly create: (context: BuiltInContext) => Sink | Promise<Sink>;
  /** It is done with a batch's samples once its `write` has settled. If all sinks are, their memory is used again. */
  readonly keepsNoSamples?: boolean;
  /** It calls `wantBatchBy` if it needs one within a second. If all sinks do, batches are otherwise that far apart. */
  readonly asksForBatches?: boolean;
}

/** Finds the sink that `NAME[=TARGET]` means, without starting it. */
export async function chooseSink(text: string): Promise<SinkChoice> {
  const [name, target] = text.split(/=(.*)/s).map((part) => part.trim()) as [string, string?];
  const load = BUILT_IN_SINKS.get(name.toLowerCase());
  const isFile = name.toLowerCase() === 'file';
  const isLive = LIVE_SINKS.includes(name.toLowerCase());
  if (load)
    return {
      name: name.toLowerCase(),
      target: isFile && target ? expandPath(target) : target,
      create: (await load()).default,
      keepsNoSamples: isLive || isFile,
      asksForBatches: isLive,
    };

  const location = (await import('./module/locate.js')).locateModule(name);
  if (!location) {
    const builtIn = listed(BUILT_IN_SINKS.keys());
    throw new UsageError(
      `Unknown sink "${name}". Choose from: ${builtIn}, or name a module's file or installed package.`,
    );
  }
  const { WorkerSink } = await import('./module/worker-sink.js');
  // Its thread gets a copy, which it may keep.
  return { name, target, create: (context) => WorkerSink.open(name, location, context), keepsNoSamples: true };
}

/** Tells the user of each event. */
export const eventLog: SinkChoice = {
  name: 'log',
  target: undefined,
  asksForBatches: true,
  keepsNoSamples: true,
  create: ({ log }) => ({
    write({ events }) {
      for (const { message, severity } of events) log(message, severity);
    },
  }),
};
