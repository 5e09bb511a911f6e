// The process that nsys starts: `plugin.cjs NAME ARGUMENTS…`. It loads as little as it can before the first sample.
// scripts/bundle-plugin.js makes one CommonJS file of it, so it cannot await at the top level.

import { isAbsolute } from 'node:path';
import { loadTimeline } from '../../exporters/nvtx/timeline.js';
import type { TypedFlags } from '../options/flags.js';
import { type Options, resolveOptions } from '../options/options.js';
import { parsePluginArguments, pluginHelp } from '../options/plugin-arguments.js';
import { LiveSession } from '../session/session.js';
import type { SummarySink } from '../sinks/summary.js';
import { Failure, messageOf, UsageError } from '../support/errors.js';
import { printable, warn } from '../support/text.js';
import { now } from '../support/time.js';
import { HANDOVER_FLAG, readHandover, writeHandover } from './handover.js';

const MOST_MESSAGES = 200;

const [plugin, ...args] = process.argv.slice(2);
const handover = args[0] === HANDOVER_FLAG ? args[1] : undefined;
const stopRequested = new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
const messages: string[] = [];
let summary: SummarySink | undefined;

function log(message: string): void {
  if (messages.length < MOST_MESSAGES) messages.push(message);
  warn(message);
}

/** nsys hides a plugin's output, so what the user must see goes on the timeline as well. */
function logAndMark(message: string): void {
  log(message);
  try {
    loadTimeline().mark(now(), `lanescope: ${printable(message)}`);
  } catch {
    // Without the NVTX addon there are no marks, and that is what the message says.
  }
}

function refuseRelativePaths({ sysfs, procfs, runDir, h3pLibrary, nvmlLibrary, sinks }: Options): void {
  const libraries = [h3pLibrary, nvmlLibrary].filter((name) => name?.includes('/'));
  const sinkPaths = sinks.flatMap((sink) => /^\.[^=]*|(?<=^file=).*/i.exec(sink) ?? []);
  const relative = [sysfs, procfs, runDir, ...libraries, ...sinkPaths].find((path) => path && !isAbsolute(path));
  if (relative) throw new UsageError(`nsys starts plugins in /, so "${relative}" must be an absolute path.`);
}

function readOptions(): Options {
  const request = handover === undefined ? undefined : readHandover(handover, 'request');
  if (request) {
    process.chdir(request.cwd);
    return resolveOptions(request.flags);
  }
  const flags = parsePluginArguments(args);
  const isDropIn = plugin === 'h3_sw_counters';
  const fixed: TypedFlags = isDropIn ? { source: flags.source ?? 'h3p' } : {};
  const options = resolveOptions({ ...flags, ...fixed }, isDropIn ? { module: 'throughput' } : {});
  refuseRelativePaths(options);
  return options;
}

async function run(): Promise<void> {
  const options = readOptions();
  const session = await LiveSession.open(options);
  try {
    void stopRequested.then(() => session.close());
    const [{ chooseSink }, { SinkSet }, { eventLog }] = await Promise.all([
      import('../sinks/registry.js'),
      import('../sinks/sink-set.js'),
      import('../sinks/event-log.js'),
    ]);
    const choices = await Promise.all([`nvtx=${plugin}`, ...options.sinks].map(chooseSink));
    choices.push({ ...eventLog, create: (context) => eventLog.create({ ...context, log }) });
    if (handover !== undefined) {
      const sink = (summary = new (await import('../sinks/summary.js')).SummarySink());
      choices.push({ name: 'summary', target: undefined, create: () => sink });
    }
    await (await SinkSet.open(choices, logAndMark, options)).consume(session);
  } finally {
    await session.close();
  }
}

async function main(): Promise<void> {
  try {
    if (args.includes('-h') || args.includes('--help')) console.log(pluginHelp());
    else await run();
  } catch (error) {
    logAndMark(messageOf(error));
    process.exitCode = error instanceof Failure ? error.exitStatus : 1;
  }
  if (handover !== undefined) writeHandover(handover, 'result', { messages, summary: summary?.summary() });
  process.exit();
}

void main();
