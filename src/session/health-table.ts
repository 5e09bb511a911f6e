import { PackedSamples, type Samples } from '../model/samples.js';
import type { Series, Table } from '../model/table.js';
import { SECOND } from '../support/time.js';
import { HEALTH_SOURCE } from './health-fields.js';

const HEALTH_INTERVAL = SECOND;

/** A table of Lanescope's numbers about itself, which is replaced when its series change. */
export class HealthTable {
  table: Table;
  private lastTime: number | undefined;

  constructor(info: readonly Series[] = []) {
    const about = { source: HEALTH_SOURCE, device: '', title: 'Lanescope', simulated: false };
    this.table = { ...about, interval: HEALTH_INTERVAL, series: [], info };
  }

  isDue(time: number): boolean {
    return this.lastTime === undefined || time - this.lastTime >= HEALTH_INTERVAL * 0.9;
  }

  sample(time: number, values: ReadonlyMap<Series, number>): Samples {
    const series = [...values.keys()];
    const old = this.table.series;
    if (series.length !== old.length || series.some((each, index) => each !== old[index])) {
      this.table = { ...this.table, series };
    }
    const start = Float64Array.of(this.lastTime ?? time);
    this.lastTime = time;
    const offsets = Float64Array.from(values.values());
    return new PackedSamples(this.table, start, Float64Array.of(time), offsets, new Float64Array(series.length));
  }
}
