import type { FabricEvent } from '../model/batch.js';
import type { Series } from '../model/table.js';
import { messageOf } from '../support/errors.js';
import { MILLISECOND, now, within } from '../support/time.js';
import type { Counter } from './counter.js';
import type { Outlet, TableSpec } from './outlet.js';
import { counterFor } from './slot-decoder.js';
import type { Feed } from './source.js';
import type { Track } from './track.js';

/** One device at one moment. Reuse Series objects from one reading to the next: other objects mean a new table. */
export interface DeviceReading extends Omit<TableSpec, 'series' | 'interval'> {
  /** In the field's unit; undefined where it could not be read. A counter's value is its total so far. */
  readonly values: ReadonlyMap<Series, number | bigint | undefined>;
  /** Why the device did not answer. Its table stays, and `values` is ignored. */
  readonly problem?: string;
  readonly events?: readonly Pick<FabricEvent, 'kind' | 'message'>[];
}

export interface Poll {
  readonly interval: number;
  /** By series key. A feed that replaces another passes the same map, so that totals go on. It is never emptied. */
  readonly counters?: Map<string, Counter>;
  /** Never called while an earlier call is pending. Devices that it leaves out are over; if it throws, all are lost. */
  read(): Promise<readonly DeviceReading[]>;
}

interface Device {
  readonly track: Track;
  readonly counters: ReadonlyMap<string, Counter>;
  lastRead: number;
}

function sameItems<Item>(old: readonly Item[], items: Iterable<Item>): boolean {
  let index = 0;
  for (const item of items) if (item !== old[index++]) return false;
  return index === old.length;
}

/** A feed for what is slow by nature, and is read from TypeScript. Its devices and series may come and go. */
export class PolledFeed implements Feed {
  private readonly devices = new Map<string, Device>();
  private readonly timer: NodeJS.Timeout;
  private pending: Promise<void> | undefined;
  private stopped = false;

  constructor(
    private readonly poll: Poll,
    private readonly outlet: Outlet,
  ) {
    this.timer = setInterval(() => this.tick(), poll.interval / MILLISECOND).unref();
    this.tick();
  }

  collect(): void {
    // Each reading is written as it arrives.
  }

  checkStall(time: number): void {
    for (const { track } of this.devices.values()) track.checkStall(time);
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    await within(300 * MILLISECOND, (this.pending ??= this.read()), undefined);
    this.stopped = true;
  }

  /** After `stop`: its tables leave the session, because others replace them. */
  retire(): void {
    for (const { track } of this.devices.values()) track.ended = true;
  }

  private tick(): void {
    if (this.pending) this.outlet.costs.missedTicks++;
    else this.pending = this.read().finally(() => (this.pending = undefined));
  }

  private async read(): Promise<void> {
    const began = now();
    try {
      const readings = await this.poll.read();
      if (!this.stopped) this.write(readings, now());
    } catch (error) {
      if (!this.stopped) for (const { track } of this.devices.values()) track.fail(now(), messageOf(error));
    }
    this.outlet.costs.reads++;
    this.outlet.costs.readTime += now() - began;
  }

  private write(readings: readonly DeviceReading[], time: number): void {
    const present = new Set(readings.map(({ device }) => device));
    for (const [name, { track }] of this.devices) {
      if (present.has(name)) continue;
      track.fail(time, 'it has been removed');
      track.ended = true;
      this.devices.delete(name);
    }
    for (const reading of readings) {
      const device = this.deviceFor(reading, time);
      for (const { kind, message } of reading.events ?? []) device.track.report(kind, time, message);
      if (reading.problem === undefined) this.writeValues(device, reading, time);
      else device.track.fail(time, reading.problem);
      device.lastRead = time;
    }
  }

  private writeValues({ track, counters, lastRead }: Device, reading: DeviceReading, time: number): void {
    track.openWindow(track.up === false ? time : lastRead, time);
    track.succeed(time);
    let index = -1;
    for (const [series, value] of reading.values) {
      index++;
      if (value === undefined) continue;
      const counter = counters.get(series.key);
      if (!counter) {
        track.set(index, Number(value));
      } else if (value >= 0 && value < 2 ** 64) {
        if (typeof value === 'number') counter.advance(0, value);
        else counter.advance(Number(value >> 32n), Number(value & 0xffffffffn));
        track.setTotal(index, counter);
      } else {
        this.outlet.costs.droppedValues++;
      }
    }
  }

  private deviceFor(reading: DeviceReading, time: number): Device {
    const { device: name, title, simulated = false, info = [], values, problem } = reading;
    const old = this.devices.get(name);
    if (old) {
      const { table } = old.track;
      if (problem !== undefined || (sameItems(table.series, values.keys()) && sameItems(table.info, info))) return old;
      old.track.ended = true;
    }
    const series = [...values.keys()];
    const counterKeys = series.filter(({ field }) => field.kind === 'counter').map(({ key }) => key);
    const known = this.poll.counters ?? new Map(old?.counters);
    const device = {
      track: this.outlet.track({ device: name, title, simulated, info, series, interval: this.poll.interval }),
      counters: new Map(counterKeys.map((key) => [key, counterFor(known, key)])),
      lastRead: old?.track.up ? old.lastRead : time,
    };
    this.devices.set(name, device);
    return device;
  }
}
