import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { installPlugin, isInstalled, pluginSearchFolder, pluginsOffered } from '../../nsys/install.js';
import { resolveSetting } from '../../settings/options.js';
import { warn } from '../../support/text.js';
import { runApplication } from '../../terminal/application.js';
import { checkOutput, unusedName } from '../../terminal/output-file.js';
import { HANDOVER_FLAG, type PluginRequest, type PluginResult, readHandover, writeHandover } from './handover.js';

export interface NsysRun {
  readonly nsys: string;
  readonly output: string | undefined;
  readonly force: boolean;
  readonly nsysOptions: readonly string[];
}

export interface NsysOutcome {
  readonly status: number;
  /** Undefined if nsys wrote none, or chose its name from a pattern. */
  readonly report: string | undefined;
}

export interface ProfileOutcome extends NsysOutcome {
  /** Undefined if the plugin never got to write one. */
  readonly result: PluginResult | undefined;
}

type NsysLauncher = (
  options: readonly string[],
  application: readonly string[],
  environment?: NodeJS.ProcessEnv,
) => Promise<NsysOutcome>;

/** The environment in which this nsys finds the plugin. It is linked in only where the search path does not work. */
function providePlugin(nsys: string): NodeJS.ProcessEnv {
  if (isInstalled(nsys, 'lanescope')) return process.env;
  const folders = [process.env.NSYS_PLUGIN_SEARCH_DIRS, pluginSearchFolder()].filter(Boolean);
  const searching = { ...process.env, NSYS_PLUGIN_SEARCH_DIRS: [...new Set(folders)].join(':') };
  const offered = (environment: NodeJS.ProcessEnv): boolean => pluginsOffered(nsys, environment).includes('lanescope');
  if (!offered({ ...process.env, NSYS_PLUGIN_SEARCH_DIRS: '' }) && offered(searching)) return searching;
  warn(`Registered the plugin as ${installPlugin(nsys, 'lanescope')}`);
  return process.env;
}

function reportPath(output: string | undefined, overwrite: boolean): string {
  if (output === undefined) return resolve(unusedName('report', '.nsys-rep'));
  const path = resolve(output.endsWith('.nsys-rep') ? output : `${output}.nsys-rep`);
  // nsys would run the whole application first, and only then put the report somewhere else.
  if (!path.includes('%')) checkOutput(path, overwrite);
  return path;
}

/** Checks where the report will go. What it returns runs `nsys profile`, with these options before the user's. */
export function prepareNsys({ nsys, output, force, nsysOptions }: NsysRun): NsysLauncher {
  const choosesOverwrite = nsysOptions.some((option) => option.startsWith('--force-overwrite'));
  const report = reportPath(output, force || choosesOverwrite);
  const overwrite = force && !choosesOverwrite ? ['--force-overwrite=true'] : [];
  return async (options, application, environment) => {
    const began = Date.now();
    const command = [nsys, 'profile', ...options, `--output=${report}`, ...overwrite, ...nsysOptions];
    const status = await runApplication([...command, '--', ...application], environment);
    const isNew = (statSync(report, { throwIfNoEntry: false })?.mtimeMs ?? 0) >= began - 1000;
    return { status, report: isNew ? report : undefined };
  };
}

/** Runs the application under nsys with the `lanescope` plugin. */
export async function runProfile(
  run: NsysRun,
  application: readonly string[],
  request: PluginRequest,
): Promise<ProfileOutcome> {
  const launch = prepareNsys(run);
  const environment = providePlugin(run.nsys);
  const folder = mkdtempSync(join(tmpdir(), 'lanescope-'));
  try {
    writeHandover(folder, 'request', request);
    // The plugin reads its flags from the folder, but its launcher keeps extra certificates only if it sees --sink,
    // and a package's Node takes the C library that the switch library needs.
    const sink = request.flags.sink === undefined ? [] : ['--sink'];
    const named = resolveSetting('h3pLibrary', request.flags);
    const library = named ? ['--h3p-library', named.includes('/') ? resolve(request.cwd, named) : named] : [];
    const enable = ['lanescope', HANDOVER_FLAG, folder, ...sink, ...library]
      .map((word) => word.replaceAll(',', '\\,'))
      .join(',');
    const outcome = await launch([`--enable=${enable}`], application, environment);
    return { ...outcome, result: readHandover(folder, 'result') };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
