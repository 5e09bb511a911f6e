import type { Batch } from '../../model/batch.js';
import { HEALTH_SOURCE } from '../../model/health.js';

/** Tells a run that measured nothing, or nothing of one of its switches, from one that went well. */
export class SilenceCheck {
  private hasValues = false;
  /** By address: whether the switch has had a value. */
  private readonly switches = new Map<string, boolean>();
  private readonly losses = new Map<string, string>();

  write({ tables, samples, events }: Batch): void {
    for (const { chip, device } of tables) if (chip && !this.switches.has(device)) this.switches.set(device, false);
    for (const { table, offsets, origins } of samples) {
      const isKnown = table.chip ? this.switches.get(table.device) : this.hasValues;
      if (isKnown || table.source === HEALTH_SOURCE) continue;
      // A field without a module is about the sampling itself.
      if (!offsets.some((value, at) => !Number.isNaN(value) && table.series[at % origins.length].field.module))
        continue;
      this.hasValues = true;
      if (table.chip) this.switches.set(table.device, true);
    }
    for (const { kind, device, message } of events) {
      if (kind === 'lost' && (!this.hasValues || this.switches.has(device))) this.losses.set(device, message);
    }
  }

  /** One line for the user. Undefined if it went well. */
  get cause(): string | undefined {
    const silent = [...this.switches].find(([, hasValues]) => !hasValues)?.[0];
    if (silent === undefined && this.hasValues) return undefined;
    const cause = silent === undefined ? [...this.losses.values()].at(0) : this.losses.get(silent);
    const what = silent === undefined ? 'Nothing was measured' : `Nothing was measured of switch ${silent}`;
    return `${what}: ${cause ?? 'the run ended before the first sample'}`;
  }
}
