import { defineSeries, type Series } from '../model/table.js';
import { SECOND } from '../support/time.js';
import { isPciAddress } from '../topology/pci-address.js';
import { HEALTH_FIELDS } from './health-fields.js';
import type { Costs, Outlet } from './outlet.js';

/** A removed PCI device stays listed as down for good. Virtual ones come and go by the thousand, so they expire. */
const VIRTUAL_DEVICE_MEMORY = 300 * SECOND;
const COSTS: readonly (keyof Costs)[] = ['reads', 'readTime', 'missedTicks', 'droppedFrames', 'droppedValues'];

interface DeviceHealth {
  readonly upSeries: Series;
  readonly lastSuccessSeries: Series;
  lastSuccess: number;
  lastListed: number;
}

/** The health series of one source and its devices. */
export class SourceHealth {
  /** Set if the source could not be started. */
  failed = false;
  private readonly devices = new Map<string, DeviceHealth>();
  private readonly costSeries: readonly Series[];
  private readonly failedSeries: Series;

  constructor(private readonly outlet: Outlet) {
    const { source } = outlet;
    this.costSeries = COSTS.map((cost) => defineSeries(HEALTH_FIELDS[cost], { source }, source, cost));
    this.failedSeries = defineSeries(HEALTH_FIELDS.up, { source }, source, 'Up');
  }

  /** Call before the outlet forgets its ended tracks, so that a device that came and went between samples is listed. */
  noteRemovedDevices(time: number): void {
    for (const { ended, up, table } of this.outlet.tracks) {
      if (ended && up === false) this.healthOf(table.device).lastListed = time;
    }
  }

  addTo(values: Map<Series, number>, time: number, wallClockOffset: number): void {
    const { costs, tracks } = this.outlet;
    const up = new Map<string, boolean>();
    for (const track of tracks) {
      if (track.up === undefined) continue;
      const { device } = track.table;
      up.set(device, track.up && (up.get(device) ?? true));
      const health = this.healthOf(device);
      health.lastListed = time;
      if (track.lastSuccess !== undefined && !(track.lastSuccess < health.lastSuccess)) {
        health.lastSuccess = track.lastSuccess;
      }
    }

    const starting = new Set(tracks.filter((track) => track.up === undefined).map(({ table }) => table.device));
    for (const [device, health] of this.devices) {
      if (time - health.lastListed > VIRTUAL_DEVICE_MEMORY && !isPciAddress(device)) {
        this.devices.delete(device);
        this.outlet.forgetDevice(device);
        continue;
      }
      values.set(health.upSeries, Number(up.get(device) ?? (starting.has(device) ? NaN : 0)));
      values.set(health.lastSuccessSeries, (health.lastSuccess + wallClockOffset) / SECOND);
    }
    if (this.failed) values.set(this.failedSeries, 0);
    COSTS.forEach((cost, index) =>
      values.set(this.costSeries[index], costs[cost] / (cost === 'readTime' ? SECOND : 1)),
    );
  }

  private healthOf(device: string): DeviceHealth {
    const labels = { source: this.outlet.source, device };
    const health = this.devices.get(device) ?? {
      upSeries: defineSeries(HEALTH_FIELDS.up, labels, device, 'Up'),
      lastSuccessSeries: defineSeries(HEALTH_FIELDS.lastSuccess, labels, device, 'Last success'),
      lastSuccess: NaN,
      lastListed: NaN,
    };
    this.devices.set(device, health);
    return health;
  }
}
