/** What `--module` chooses from. */
export const MODULES = [
  'throughput',
  'error',
  'temperature',
  'link',
  'utilization',
  'memory',
  'power',
  'clock',
  'process',
  'pcie-estimate',
] as const;
export type Module = (typeof MODULES)[number];

/** Modules that cost enough for `all` to leave them out. */
export const OPT_IN_MODULES: readonly Module[] = ['pcie-estimate'];

/** Always a base unit. `count` is a plain number, and `ratio` runs from 0 to 1. */
export type Unit =
  | 'bytes'
  | 'bytes/s'
  | 'byte-seconds'
  | 'celsius'
  | 'count'
  | 'hertz'
  | 'joules'
  | 'lanes'
  | 'ratio'
  | 'seconds'
  | 'transfers/s'
  | 'watts';

/** One kind of measurement, declared once. Sinks, the `fields` command and the metric reference derive from it. */
export interface Field {
  /** Its Prometheus name. */
  readonly name: string;
  /** A counter never falls. An info field has labels and no values. */
  readonly kind: 'counter' | 'gauge' | 'info';
  readonly unit: Unit;
  readonly help: string;
  /** The `--module` that selects it. Fields without one are always on. */
  readonly module?: Module;
  /** The names of its labels. A series leaves out those it has no value for. */
  readonly labels: readonly string[];
  /** A gauge reading outside this range is dropped and counted. Without one, any value from 0 up passes. */
  readonly range?: readonly [min: number, max: number];
  /** Sampled only with `--all-fields`. */
  readonly hidden?: boolean;
  /**
   * Lets summaries and views treat the ports and devices of all sources alike.
   * A `rate` or `utilization` is a mean over one sampling window, so a lone sample of it says little.
   */
  readonly role?: 'bytes' | 'rate' | 'utilization' | 'errors';
  /** Its names in other tools, by tool. */
  readonly aliases?: Readonly<Record<string, readonly string[]>>;
}
