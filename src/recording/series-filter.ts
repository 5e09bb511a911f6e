import type { FabricEvent } from '../model/batch.js';
import type { Series, Table } from '../model/table.js';
import { HEALTH_SOURCE } from '../session/health-fields.js';
import { Failure } from '../support/errors.js';
import { listed } from '../support/text.js';
import { FILTER_NAMES, type FilterName, type Filters } from './selection.js';

const MOST_REMEMBERED = 10_000;

/** A table less the series that are not wanted, and where the others were in the original. */
export interface Narrowed {
  readonly table: Table;
  readonly indexes: readonly number[];
}

/** Applies filters as the sampling flags would have: `--port` narrows switches, and leaves other sources alone. */
export class SeriesFilter {
  private readonly narrowed = new WeakMap<Table, Narrowed | undefined>();
  private readonly switchIndexes = new Map<string, string>();
  private readonly seen = new Map(FILTER_NAMES.map((filter) => [filter, new Set<string>()]));

  /** With `keepsHealth`, Lanescope's tables about itself pass whatever the filters are. */
  constructor(
    private readonly filters: Filters,
    private readonly keepsHealth: boolean,
  ) {}

  get isEmpty(): boolean {
    return Object.keys(this.filters).length === 0;
  }

  get namesHealth(): boolean {
    return this.filters.source?.includes(HEALTH_SOURCE) === true;
  }

  /** Undefined if nothing of it is wanted. `tables` are all that exist now. */
  narrow(table: Table, tables: readonly Table[]): Narrowed | undefined {
    if (!this.narrowed.has(table)) {
      for (const { info } of [table, ...tables]) {
        const { field, labels } = info.at(0) ?? {};
        if (labels && field?.name === 'pcie_switch_info') this.switchIndexes.set(labels.switch, labels.index);
      }
      this.narrowed.set(table, this.cutDown(table));
    }
    return this.narrowed.get(table);
  }

  /** Events name a device, but no port or module. */
  wantsEvent({ source, device }: FabricEvent): boolean {
    return (
      source === HEALTH_SOURCE ||
      (this.admits('source', source) && this.admits('device', this.switchIndexes.get(device)))
    );
  }

  /** Throws if a filter names something that the recording never had. */
  checkNames(): void {
    for (const [filter, seen] of this.seen) {
      const unknown = this.filters[filter]?.find((name) => !seen.has(name));
      if (unknown === undefined) continue;
      throw new Failure(`The recording has no ${filter} "${unknown}". It has: ${listed(seen) || 'none'}.`);
    }
  }

  private cutDown(table: Table): Narrowed | undefined {
    const all = table.series.map((_, index) => index);
    if (this.isEmpty) return { table, indexes: all };
    if (table.source === HEALTH_SOURCE) {
      const isNamed = this.admits('source', HEALTH_SOURCE) && this.namesHealth;
      return isNamed || this.keepsHealth ? { table, indexes: all } : undefined;
    }
    const indexes = all.filter((index) => this.wants(table, table.series[index]));
    const series = indexes.map((index) => table.series[index]);
    const info = table.info.filter((each) => this.wants(table, each));
    const isWanted = series.length > 0 || (table.series.length === 0 && info.length > 0);
    return isWanted ? { table: { ...table, series, info }, indexes } : undefined;
  }

  private wants({ source }: Table, { field, labels }: Series): boolean {
    const isSwitch = 'switch' in labels;
    const names: Record<FilterName, string | undefined> = {
      source,
      module: field.module,
      device: isSwitch ? this.switchIndexes.get(labels.switch) : undefined,
      port: isSwitch ? labels.port : undefined,
      interface: labels.interface,
    };
    return FILTER_NAMES.map((filter) => this.admits(filter, names[filter])).every(Boolean);
  }

  private admits(filter: FilterName, name: string | undefined): boolean {
    if (name === undefined) return true;
    const seen = this.seen.get(filter);
    const isNamed = this.filters[filter]?.includes(name.toLowerCase());
    if (seen && (isNamed === true || seen.size < MOST_REMEMBERED)) seen.add(name.toLowerCase());
    return isNamed ?? true;
  }
}
