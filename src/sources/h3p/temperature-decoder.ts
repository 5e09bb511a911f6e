import { defineSeries } from '../../model/table.js';
import type { Frames } from '../../native/frames.js';
import type { Outlet, TableSpec } from '../../session/outlet.js';
import type { Track } from '../../session/track.js';
import { WindowGrid } from '../../session/window-grid.js';
import { SECOND } from '../../support/time.js';
import { FIELDS } from './fields.js';
import { CHIP_SLOT } from './layout.js';

/** A chip's temperature, which only about one frame a second holds. */
export class TemperatureDecoder {
  readonly track: Track;
  private readonly grid: WindowGrid;
  private lastRead = NaN;
  private isFailing = false;

  constructor(table: Omit<TableSpec, 'series' | 'interval'>, interval: number, outlet: Outlet) {
    const series = [defineSeries(FIELDS.temperature, { switch: table.device }, 'Chip', 'Temperature')];
    this.track = outlet.track({ ...table, interval: Math.max(interval, SECOND), series });
    this.grid = new WindowGrid(this.track.table.interval);
  }

  /** For each frame of a chip that answers. */
  decode(frames: Frames): void {
    const { track } = this;
    const { end } = frames;
    if (!track.up) this.lastRead = NaN;
    track.succeed(end);
    const failed = frames.has(CHIP_SLOT.temperatureStatus);
    if (!failed && !frames.has(CHIP_SLOT.temperature)) return;
    if (failed && !this.isFailing) {
      const status = frames.integer(CHIP_SLOT.temperatureStatus);
      track.report('notice', end, `${track.table.title}: no temperature, because the sensor gave error ${status}`);
    }
    this.isFailing = failed;
    if (!this.grid.closes(end, SECOND) && !failed) return;
    track.openWindow(end - this.lastRead < 3 * track.table.interval ? this.lastRead : frames.start, end);
    track.set(0, frames.double(CHIP_SLOT.temperature));
    this.lastRead = end;
  }
}
