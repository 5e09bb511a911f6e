import { type Field, type Module, MODULES, OPT_IN_MODULES } from '../model/field.js';
import { SCENARIO_NAMES, type ScenarioName } from '../sources/h3p/scenarios.js';
import { SOURCE_NAMES, type SourceName } from '../sources/registry.js';
import { groupIdOf } from '../support/accounts.js';
import { UsageError } from '../support/errors.js';
import { MICROSECOND, SECOND } from '../support/time.js';
import { environmentName, type FlagName, type TypedFlags } from './flags.js';
import { parseChoice, parseDuration, parseSwitch, parseWholeNumber, splitList } from './values.js';

/** The sampling flags, checked. An undefined list means "whatever is there". */
export interface Options {
  readonly sources: readonly SourceName[] | undefined;
  readonly modules: readonly Module[];
  readonly devices: readonly number[] | undefined;
  readonly ports: readonly number[] | undefined;
  readonly interfaces: readonly string[] | 'all' | undefined;
  readonly interval: number;
  readonly allFields: boolean;
  readonly sinks: readonly string[];
  readonly simulate: boolean;
  readonly scenario: ScenarioName;
  readonly h3pLibrary: string | undefined;
  readonly nvmlLibrary: string | undefined;
  readonly sysfs: string;
  readonly procfs: string;
  readonly runDir: string | undefined;
  readonly groupId: number | undefined;
  readonly minInterval: number;
}

const SHORTEST_INTERVAL = 50 * MICROSECOND;
const LONGEST_INTERVAL = 3600 * SECOND;

const isAll = (item: string): boolean => item.toLowerCase() === 'all';

function parseInterval(flag: FlagName, text: string): number {
  const interval = parseDuration(flag, text, 'ms');
  if (interval < SHORTEST_INTERVAL || interval > LONGEST_INTERVAL) {
    throw new UsageError(`--${flag} ${text} is out of range. Give a time from 50us to 1h.`);
  }
  return interval;
}

function parseModules(names: readonly string[]): Module[] {
  const chosen = names.map((name) => parseChoice('module', name, [...MODULES, 'all']));
  const inAll = (module: Module): boolean => chosen.includes('all') && !OPT_IN_MODULES.includes(module);
  return MODULES.filter((module) => chosen.includes(module) || inAll(module));
}

/** A flag wins over its environment variable, and that over the command's `defaults`. */
export function resolveOptions(
  flags: TypedFlags,
  defaults: TypedFlags = {},
  environment: Readonly<Partial<Record<string, string>>> = process.env,
): Options {
  const given = (flag: FlagName): TypedFlags[FlagName] =>
    flags[flag] ?? (environment[environmentName(flag)]?.trim() || defaults[flag]);
  const text = (flag: FlagName): string | undefined => given(flag)?.toString();
  const on = (flag: FlagName): boolean => parseSwitch(environmentName(flag), text(flag) ?? '0');
  const list = (flag: FlagName, separators?: RegExp): string[] | undefined =>
    given(flag) === undefined ? undefined : splitList(flag, [given(flag)].flat().map(String), separators);
  const some = <Item>(flag: FlagName, parse: (item: string) => Item): Item[] | undefined => {
    const items = list(flag);
    const parsed = items?.filter((item) => !isAll(item)).map(parse);
    return !items || items.some(isAll) ? undefined : [...new Set(parsed)];
  };

  const group = text('group');
  const interfaces = list('interface');
  return {
    sources: some('source', (name) => parseChoice('source', name, SOURCE_NAMES)),
    modules: parseModules(list('module') ?? ['all']),
    devices: some('device', (index) => parseWholeNumber('device', index)),
    ports: some('port', (id) => parseWholeNumber('port', id)),
    interfaces: interfaces?.some(isAll) ? 'all' : interfaces,
    interval: parseInterval('interval', text('interval') ?? '10'),
    allFields: on('all-fields'),
    sinks: list('sink', /,/) ?? [],
    simulate: on('simulate') || text('scenario') !== undefined,
    scenario: parseChoice('scenario', text('scenario') ?? 'training', SCENARIO_NAMES),
    h3pLibrary: text('h3p-library'),
    nvmlLibrary: text('nvml-library'),
    sysfs: text('sysfs') ?? '/sys',
    procfs: text('procfs') ?? '/proc',
    runDir: text('run-dir'),
    groupId: group === undefined ? undefined : groupIdOf(group.trim()),
    minInterval: parseInterval('min-interval', text('min-interval') ?? '1'),
  };
}

/** Whether these options select a field. */
export function wants(options: Options, field: Field): boolean {
  return (!field.module || options.modules.includes(field.module)) && (options.allFields || !field.hidden);
}
