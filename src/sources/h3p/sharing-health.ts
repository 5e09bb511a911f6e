import { defineSeries } from '../../model/table.js';
import { Total } from '../../session/counter.js';
import type { Outlet } from '../../session/outlet.js';
import type { Track } from '../../session/track.js';
import { now, SECOND } from '../../support/time.js';
import { type Chip, chipTitle } from './chip.js';
import { FIELDS } from './fields.js';
import type { ShareServer } from './share/server.js';

/** How the sharing of a chip that we sample is going. */
export class SharingHealth {
  private readonly track: Track;
  private readonly dropped = new Total();
  private lastWritten = NaN;

  constructor(
    chip: Chip,
    private readonly server: ShareServer,
    outlet: Outlet,
  ) {
    const labels = { switch: chip.address };
    const series = [
      defineSeries(FIELDS.clients, labels, 'Chip', 'Clients'),
      defineSeries(FIELDS.clientDrops, labels, 'Chip', 'Frames dropped for clients'),
    ];
    this.track = outlet.track({
      device: chip.address,
      title: chipTitle(chip),
      simulated: chip.simulated,
      interval: SECOND,
      series,
    });
  }

  update(): void {
    const time = now();
    if (time - this.lastWritten < 0.9 * SECOND) return;
    this.track.openWindow(this.lastWritten || time, time);
    this.track.set(0, this.server.demands.length);
    this.dropped.offset = this.server.droppedFrames;
    this.track.setTotal(1, this.dropped);
    this.lastWritten = time;
  }
}
