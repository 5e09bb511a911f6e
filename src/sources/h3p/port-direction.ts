import type { Field } from '../../model/field.js';
import { defineSeries, type Direction, type Labels, type Series } from '../../model/table.js';
import { Total } from '../../sampling/counter.js';
import type { TableWriter } from '../../sampling/table-writer.js';
import { SECOND } from '../../support/time.js';
import { DIRECTION_TITLES, trafficSeries } from '../common/traffic.js';
import { FIELDS, TRAFFIC } from './fields.js';

/** Adds a series to the chip's table if it is wanted. Returns its index there, or -1. */
export type AddSeries = (series: Series) => number;

/** One direction of a port. */
export class PortDirection {
  /** Counted in the open window. */
  bytes = 0;
  packets = 0;
  /** What the link could have carried in the open window's observed time. */
  room = 0;
  readonly totalBytes = new Total();
  readonly totalPackets = new Total();
  readonly bytesIndex: number;
  readonly rateIndex: number;
  readonly utilizationIndex: number;
  readonly packetsIndex: number;

  constructor(direction: Direction, labels: Labels, subject: string, add: AddSeries) {
    const { series, rate } = trafficSeries(TRAFFIC, direction, labels, subject);
    const addOther = (field: Field, what: string): number =>
      add(defineSeries(field, { ...labels, direction }, subject, `${DIRECTION_TITLES[direction]} ${what}`, direction));
    this.bytesIndex = add(series);
    this.rateIndex = add(rate);
    this.utilizationIndex = addOther(FIELDS.utilization, 'utilization');
    this.packetsIndex = addOther(FIELDS.packets, 'packets');
  }

  /** Fills the writer's open window, of `span` nanoseconds. With `observed` 0, its traffic is unknown. */
  write(writer: TableWriter, { span, observed }: { span: number; observed: number }): void {
    const { bytes, packets, room } = this;
    if (observed > 0) {
      this.totalBytes.add(Math.round((bytes * span) / observed));
      // Timing noise can put a saturated link slightly above its capacity; the chip's decoder rejects more.
      const carried = bytes > room ? room : bytes;
      writer.set(this.rateIndex, (carried * SECOND) / observed);
      writer.set(this.utilizationIndex, carried / room);
    }
    writer.setTotal(this.bytesIndex, this.totalBytes);
    if (this.packetsIndex >= 0 && !Number.isNaN(packets)) {
      if (observed > 0) this.totalPackets.add(Math.round((packets * span) / observed));
      writer.setTotal(this.packetsIndex, this.totalPackets);
    }
    this.bytes = this.packets = this.room = 0;
  }
}
