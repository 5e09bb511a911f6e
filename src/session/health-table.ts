import { HEALTH_SOURCE } from '../model/health.js';
import { PackedSamples, type Samples } from '../model/samples.js';
import type { Series, Table } from '../model/table.js';
import { sameItems } from '../support/collections.js';
import { SECOND } from '../support/time.js';

/** A table of Lanescope's numbers about itself, which is replaced when its series change. */
export class HealthTable {
  table: Table;
  lastTime = NaN;

  constructor(info: readonly Series[] = []) {
    const about = { source: HEALTH_SOURCE, device: '', title: 'Lanescope', simulated: false };
    this.table = { ...about, interval: SECOND, series: [], info };
  }

  sample(time: number, values: ReadonlyMap<Series, number>): Samples {
    if (!sameItems(this.table.series, values.keys())) this.table = { ...this.table, series: [...values.keys()] };
    const start = Float64Array.of(this.lastTime || time);
    this.lastTime = time;
    const offsets = Float64Array.from(values.values());
    return new PackedSamples(this.table, start, Float64Array.of(time), offsets, new Float64Array(values.size));
  }
}
