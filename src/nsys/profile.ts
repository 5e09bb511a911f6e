import { existsSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { runApplication } from '../cli/application.js';
import { Failure } from '../support/errors.js';
import { warn } from '../support/text.js';
import { HANDOVER_FLAG, type PluginRequest, type PluginResult, readHandover, writeHandover } from './handover.js';
import { installPlugin, isInstalled, pluginSearchFolder } from './install.js';
import { pluginsOffered } from './offered.js';

export interface ProfileRun {
  readonly nsys: string;
  readonly output: string | undefined;
  readonly nsysOptions: readonly string[];
  readonly application: readonly string[];
  readonly request: PluginRequest;
}

export interface ProfileOutcome {
  readonly status: number;
  /** Undefined if the plugin never got to write one. */
  readonly result: PluginResult | undefined;
  /** Undefined if nsys wrote none, or chose its name from a pattern. */
  readonly report: string | undefined;
}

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
  if (output === undefined) {
    for (let number = 1; ; number++)
      if (!existsSync(`report${number}.nsys-rep`)) return resolve(`report${number}.nsys-rep`);
  }
  const path = resolve(output.endsWith('.nsys-rep') ? output : `${output}.nsys-rep`);
  // nsys would run the whole application first, and only then put the report somewhere else.
  if (existsSync(path) && !overwrite) throw new Failure(`${path} exists. Choose another -o, or add --force.`);
  if (!path.includes('%') && !existsSync(join(path, '..')))
    throw new Failure(`There is no folder for ${path}. Create it first.`);
  return path;
}

/** Runs the application under nsys with the `lanescope` plugin. */
export async function runProfile(run: ProfileRun, force: boolean): Promise<ProfileOutcome> {
  const { nsys, output, nsysOptions, application, request } = run;
  const choosesOverwrite = nsysOptions.some((option) => option.startsWith('--force-overwrite'));
  const report = reportPath(output, force || choosesOverwrite);
  const environment = providePlugin(nsys);
  const folder = mkdtempSync(join(tmpdir(), 'lanescope-'));
  try {
    writeHandover(folder, 'request', request);
    const began = Date.now();
    const enable = ['lanescope', HANDOVER_FLAG, folder.replaceAll(',', '\\,')].join(',');
    const overwrite = force && !choosesOverwrite ? ['--force-overwrite=true'] : [];
    const command = [nsys, 'profile', `--enable=${enable}`, `--output=${report}`, ...overwrite, ...nsysOptions];
    const status = await runApplication([...command, '--', ...application], environment);
    const isNew = (statSync(report, { throwIfNoEntry: false })?.mtimeMs ?? 0) >= began - 1000;
    return { status, result: readHandover(folder, 'result'), report: isNew ? report : undefined };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
