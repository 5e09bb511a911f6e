import { MODULES } from '../model/field.js';
import { SCENARIO_NAMES } from '../sources/h3p/scenarios.js';
import { SOURCE_NAMES } from '../sources/registry.js';

export interface FlagSpec {
  readonly type: 'list' | 'text' | 'switch';
  readonly short?: 'i' | 'm' | 'p' | 's' | 't';
  /** What its value is called in the help. */
  readonly value?: string;
  readonly help: string;
}

/** The one table of sampling flags, for the commands and both plugins. */
export const SAMPLING_FLAGS = {
  source: {
    type: 'list',
    short: 's',
    value: 'NAME',
    help: `What to sample: ${SOURCE_NAMES.join(', ')}. Default: all that are found`,
  },
  module: { type: 'list', short: 'm', value: 'NAME', help: `Which fields: ${MODULES.join(', ')}, or all` },
  device: { type: 'list', short: 'i', value: 'INDEX', help: 'Switches, by index. Default: all' },
  port: { type: 'list', short: 'p', value: 'ID', help: 'Switch ports, by id. Default: all' },
  interface: { type: 'list', value: 'NAME', help: 'Network interfaces, or all. Default: the physical ones' },
  interval: {
    type: 'text',
    short: 't',
    value: 'TIME',
    help: 'Time between samples: milliseconds, or with a unit, such as 100us or 2s',
  },
  'all-fields': { type: 'switch', help: 'Also sample the fields that are hidden by default, such as packet counts' },
  sink: { type: 'list', value: 'NAME[=TARGET]', help: 'Also feed a built-in sink, or a module by name or path' },
  simulate: { type: 'switch', help: 'Use simulated switches in place of real ones' },
  scenario: { type: 'text', value: 'NAME', help: `What the simulator plays: ${SCENARIO_NAMES.join(', ')}` },
  'h3p-library': { type: 'text', value: 'PATH', help: "H3 Platform's libh3ppci.so. Default: the loader's search path" },
  'nvml-library': {
    type: 'text',
    value: 'PATH',
    help: "NVIDIA's libnvidia-ml.so.1. Default: the loader's search path",
  },
  sysfs: { type: 'text', value: 'PATH', help: 'Where sysfs is mounted. Default: /sys' },
  procfs: { type: 'text', value: 'PATH', help: 'Where procfs is mounted. Default: /proc' },
  'run-dir': {
    type: 'text',
    value: 'PATH',
    help: 'Where the locks and sockets of switches are. Default: /run/lanescope',
  },
  group: { type: 'text', value: 'NAME', help: 'The group that may share the switches we sample. Default: our own' },
  'min-interval': {
    type: 'text',
    value: 'TIME',
    help: 'The shortest interval that others who share our switches can get. Default: 1ms',
  },
} as const satisfies Record<string, FlagSpec>;

export type FlagName = keyof typeof SAMPLING_FLAGS;
export const FLAG_NAMES = Object.keys(SAMPLING_FLAGS) as FlagName[];

/** Flags as typed, before any checking. */
export type TypedFlags = Partial<Record<FlagName, string | readonly string[] | boolean>>;

export function environmentName(flag: string): string {
  return `LANESCOPE_${flag.toUpperCase().replaceAll('-', '_')}`;
}
