import type { FabricEvent } from '../model/batch.js';
import type { Series } from '../model/table.js';
import { sameItems } from '../support/collections.js';
import { messageOf } from '../support/errors.js';
import { MILLISECOND, now, within } from '../support/time.js';
import { type Counter, counterFor } from './counter.js';
import type { SourceOutput, TableSpec } from './source-output.js';
import type { Feed } from './source.js';
import type { TableWriter } from './table-writer.js';

/** One device at one moment. Reuse Series objects from one reading to the next: other objects mean a new table. */
export interface DeviceReading extends Omit<TableSpec, 'series' | 'interval'> {
  /** In the field's unit; undefined where it could not be read. A counter's value is its total so far. */
  readonly values: ReadonlyMap<Series, number | bigint | undefined>;
  /** Why the device did not answer. Its table stays, and `values` is ignored. */
  readonly problem?: string;
  readonly events?: readonly Pick<FabricEvent, 'kind' | 'message' | 'severity' | 'labels'>[];
}

export interface Poll {
  readonly interval: number;
  /** By series key. A feed that replaces another passes the same map, so that totals go on. It is never emptied. */
  readonly counters?: Map<string, Counter>;
  /** Never called while an earlier call is pending. Devices that it leaves out are over; if it throws, all are lost. */
  read(): Promise<readonly DeviceReading[]>;
}

interface Device {
  readonly writer: TableWriter;
  readonly counters: ReadonlyMap<string, Counter>;
  lastRead: number;
}

/** A feed for what is slow by nature, and is read from TypeScript. Its devices and series may come and go. */
export class PolledFeed implements Feed {
  private readonly devices = new Map<string, Device>();
  private readonly timer: NodeJS.Timeout;
  private pending: Promise<void> | undefined;
  private stopped = false;
  /** It has thrown, and has no device to report as lost. */
  private isDown = false;

  constructor(
    private readonly poll: Poll,
    private readonly output: SourceOutput,
  ) {
    this.timer = setInterval(() => this.tick(), poll.interval / MILLISECOND).unref();
    this.tick();
  }

  collect(): void {
    // Each reading is written as it arrives.
  }

  checkStall(time: number): void {
    for (const { writer } of this.devices.values()) writer.checkStall(time);
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    await within(300 * MILLISECOND, (this.pending ??= this.read()), undefined);
    this.stopped = true;
  }

  /** After `stop`: its tables leave the session, because others replace them. */
  retire(): void {
    for (const { writer } of this.devices.values()) writer.ended = true;
  }

  private tick(): void {
    if (this.pending) this.output.costs.missedTicks++;
    else this.pending = this.read().finally(() => (this.pending = undefined));
  }

  private async read(): Promise<void> {
    const began = now();
    try {
      const readings = await this.poll.read();
      if (this.stopped) return;
      this.write(readings, now());
      if (this.isDown) this.output.setFault(undefined);
      this.isDown = false;
    } catch (error) {
      if (this.stopped) return;
      for (const { writer } of this.devices.values()) writer.fail(now(), messageOf(error));
      this.isDown = this.devices.size === 0;
      if (this.isDown) this.output.setFault(`${this.output.source} cannot be read: ${messageOf(error)}`);
    }
    this.output.costs.reads++;
    this.output.costs.readTime += now() - began;
  }

  private write(readings: readonly DeviceReading[], time: number): void {
    const present = new Set(readings.map(({ device }) => device));
    for (const [name, { writer }] of this.devices) {
      if (present.has(name)) continue;
      writer.fail(time, 'it has been removed');
      writer.ended = true;
      this.devices.delete(name);
    }
    for (const reading of readings) {
      const device = this.deviceFor(reading, time);
      for (const { kind, message, ...details } of reading.events ?? [])
        device.writer.report(kind, time, message, details);
      if (reading.problem === undefined) this.writeValues(device, reading, time);
      else device.writer.fail(time, reading.problem);
      device.lastRead = time;
    }
  }

  private writeValues({ writer, counters, lastRead }: Device, reading: DeviceReading, time: number): void {
    writer.openWindow(writer.up === false ? time : lastRead, time);
    writer.succeed(time);
    let index = -1;
    for (const [series, value] of reading.values) {
      index++;
      if (value === undefined) continue;
      const counter = counters.get(series.key);
      if (!counter) {
        writer.set(index, Number(value));
      } else if (value >= 0 && value < 2 ** 64) {
        if (typeof value === 'number') counter.advance(0, value);
        else counter.advance(Number(value >> 32n), Number(value & 0xffffffffn));
        writer.setTotal(index, counter);
      } else {
        this.output.costs.droppedValues++;
      }
    }
  }

  private deviceFor(reading: DeviceReading, time: number): Device {
    const { device: name, title, simulated = false, info = [], values, problem } = reading;
    const old = this.devices.get(name);
    if (old) {
      const { table } = old.writer;
      if (problem !== undefined || (sameItems(table.series, values.keys()) && sameItems(table.info, info))) return old;
      old.writer.ended = true;
    }
    const series = [...values.keys()];
    const counterKeys = series.filter(({ field }) => field.kind === 'counter').map(({ key }) => key);
    const known = this.poll.counters ?? new Map(old?.counters);
    const device = {
      writer: this.output.addTable({ device: name, title, simulated, info, series, interval: this.poll.interval }),
      counters: new Map(counterKeys.map((key) => [key, counterFor(known, key)])),
      lastRead: old?.writer.up ? old.lastRead : time,
    };
    this.devices.set(name, device);
    return device;
  }
}
