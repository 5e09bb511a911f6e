import type { Field } from '../../model/field.js';
import { defineSeries, type Direction, DIRECTIONS, type Labels, type Series } from '../../model/table.js';
import type { Frames } from '../../native/frames.js';
import { Total } from '../../sampling/counter.js';
import type { TableWriter } from '../../sampling/table-writer.js';
import { SECOND } from '../../support/time.js';
import { DIRECTION_TITLES, trafficSeries } from '../common/traffic.js';
import { FIELDS, MIX, TRAFFIC } from './fields.js';
import { PORT_SLOT } from './layout.js';
import type { OpenWindow } from './open-window.js';

/** Adds a series to the chip's table if it is wanted. Returns its index there, or -1. */
export type AddSeries = (series: Series) => number;

/** Something that is counted beside the bytes. */
interface Count {
  readonly slot: number;
  readonly scale: number;
  readonly totalIndex: number;
  readonly rateIndex: number;
  readonly total: Total;
  /** In the open window. NaN if the sampler did not read it. */
  amount: number;
}

/** The traffic of one direction of a port. */
export class PortDirection {
  private bytes = 0;
  /** What the link could have carried in the open window's observed time: as packets, and at its raw rate. */
  private room = 0;
  private rawRoom = 0;
  private readonly total = new Total();
  private readonly slot: number;
  private readonly bytesIndex: number;
  private readonly rateIndex: number;
  private readonly utilizationIndex: number;
  private readonly sizeIndex: number;
  /** Packets first, then their mix. Only those that are wanted. */
  private readonly counts: readonly Count[];

  constructor(direction: Direction, firstSlot: number, labels: Labels, subject: string, add: AddSeries) {
    const { series, rate } = trafficSeries(TRAFFIC, direction, labels, subject);
    const addOther = (field: Field, what: string): number =>
      add(defineSeries(field, { ...labels, direction }, subject, `${DIRECTION_TITLES[direction]} ${what}`, direction));
    const countAt = (slot: number, scale: number, totalIndex: number, rateIndex = -1): Count => ({
      ...{ slot: this.slot + slot, scale, totalIndex, rateIndex, total: new Total(), amount: 0 },
    });
    this.slot = firstSlot + DIRECTIONS.indexOf(direction);
    this.bytesIndex = add(series);
    this.rateIndex = add(rate);
    this.utilizationIndex = addOther(FIELDS.utilization, 'utilization');
    const packets = countAt(PORT_SLOT.packets, 1, addOther(FIELDS.packets, 'packets'));
    const mix = MIX.map(({ title, scale, total, rate }, part) =>
      countAt(PORT_SLOT.mix + part * 2, scale, addOther(total, `${title} in all`), addOther(rate, title)),
    );
    this.sizeIndex = addOther(FIELDS.packetSize, 'packet size');
    this.counts = this.sizeIndex >= 0 ? [packets, ...mix] : packets.totalIndex >= 0 ? [packets] : [];
  }

  /** Adds a tick to the open window. */
  add(frames: Frames, room: number, rawRoom: number): void {
    this.room += room;
    this.rawRoom += rawRoom;
    this.bytes += frames.integer(this.slot + PORT_SLOT.bytes);
    for (const count of this.counts) count.amount += frames.integer(count.slot) * count.scale;
  }

  /** Fills the writer's open window. A rate times the window's length is always the step of its total. */
  write(
    writer: TableWriter,
    { span, observed, scale, isSure }: Pick<OpenWindow, 'span' | 'observed' | 'scale' | 'isSure'>,
  ): void {
    const { bytes, counts } = this;
    // Timing noise can put a full link slightly above its raw rate. That limits the estimate, but never what was counted.
    const factor = bytes > this.rawRoom ? Math.max((scale * this.rawRoom) / bytes, 1) : scale;
    const perSecond = isSure ? (factor * SECOND) / span : NaN;
    this.total.add(Math.round(bytes * factor));
    if (this.bytesIndex >= 0) {
      writer.setTotal(this.bytesIndex, this.total);
      writer.set(this.rateIndex, bytes * perSecond);
      writer.set(this.utilizationIndex, Math.min((bytes * perSecond * observed) / SECOND / this.room, 1));
    }
    if (this.sizeIndex >= 0 && counts[0].amount > 0) writer.set(this.sizeIndex, bytes / counts[0].amount);
    for (const count of counts) {
      if (count.amount >= 0) count.total.add(Math.round(count.amount * factor));
      if (count.amount >= 0 && count.totalIndex >= 0) writer.setTotal(count.totalIndex, count.total);
      if (count.rateIndex >= 0) writer.set(count.rateIndex, count.amount * perSecond);
      count.amount = 0;
    }
    this.bytes = this.room = this.rawRoom = 0;
  }
}
