import type { Field } from '../../model/field.js';
import { defineSeries, type Direction, DIRECTIONS, type Labels, type Series } from '../../model/table.js';
import type { Frames } from '../../native/frames.js';
import { Totals } from '../../sampling/counter.js';
import type { TableWriter } from '../../sampling/table-writer.js';
import { SECOND } from '../../support/time.js';
import { DIRECTION_TITLES, trafficSeries } from '../common/traffic.js';
import { FIELDS, MIX, TRAFFIC } from './fields.js';
import { PORT_SLOT } from './layout.js';
import type { OpenWindow } from './open-window.js';

/** Adds a series to the chip's table if it is wanted. Returns its index there, or -1. */
export type AddSeries = (series: Series) => number;

/** Something that is counted, and its series' places after the first of a direction. -1 if they are not wanted. */
interface Count {
  readonly slot: number;
  readonly scale: number;
  readonly total: number;
  readonly rate: number;
}

/** The series of a direction, which are alike for all ports. */
interface Layout {
  readonly bytes: Count;
  /** Packets first, then their mix. Only those that are wanted. */
  readonly others: readonly Count[];
  readonly utilization: number;
  readonly packetSize: number;
}

const MAX_COUNTS = 2 + MIX.length;

function addDirection(direction: Direction, labels: Labels, subject: string, add: AddSeries): Layout {
  const { series, rate } = trafficSeries(TRAFFIC, direction, labels, subject);
  const directed = { ...labels, direction };
  const addOther = (field: Field, what: string): number =>
    add(defineSeries(field, directed, subject, `${DIRECTION_TITLES[direction]} ${what}`, direction));
  const bytes = { slot: PORT_SLOT.bytes, scale: 1, total: add(series), rate: add(rate) };
  const utilization = addOther(FIELDS.utilization, 'utilization');
  const packets = { slot: PORT_SLOT.packets, scale: 1, total: addOther(FIELDS.packets, 'packets'), rate: -1 };
  const mix = MIX.map(({ title, scale, total, rate }, part) => ({
    slot: PORT_SLOT.mix + part * 2,
    scale,
    total: addOther(total, `${title} in all`),
    rate: addOther(rate, title),
  }));
  const packetSize = addOther(FIELDS.packetSize, 'packet size');
  const others = packetSize >= 0 ? [packets, ...mix] : packets.total >= 0 ? [packets] : [];
  return { bytes, others, utilization, packetSize };
}

/**
 * The traffic of a chip's ports, which are numbered as they are added. A side is one direction of a port.
 * All is in arrays: with an object for each side, most of the time would go into waiting for memory.
 */
export class PortTraffic {
  private sides = 0;
  private layout: Layout | undefined;
  /** By side: its first slot in a frame, and its first series in the table. */
  private readonly slots: Int32Array;
  private readonly firstSeries: Int32Array;
  /** By side, then count. `amounts` are of the open window, and NaN if the sampler did not read them. */
  private readonly amounts: Float64Array;
  private readonly totals: Totals;
  /** By port: bytes per second that it can have carried in the latest tick, at most, as packets, and at its raw rate. */
  private readonly ceilings: Float64Array;
  private readonly capacities: Float64Array;
  private readonly rawRates: Float64Array;
  /** By port: what it could have carried in the open window's observed time, as packets and at its raw rate. */
  private readonly rooms: Float64Array;
  private readonly rawRooms: Float64Array;
  /** The highest of the ceilings, and the highest share of a second's ceiling that the last inspected frame holds. */
  fastest = NaN;
  fullest = NaN;

  constructor(ports: number) {
    this.slots = new Int32Array(ports * 2);
    this.firstSeries = new Int32Array(ports * 2);
    this.amounts = new Float64Array(ports * 2 * MAX_COUNTS);
    this.totals = new Totals(this.amounts.length);
    const byPort = (): Float64Array => new Float64Array(ports);
    [this.ceilings, this.capacities, this.rawRates] = [byPort(), byPort(), byPort()];
    [this.rooms, this.rawRooms] = [byPort(), byPort()];
  }

  addPort(firstSlot: number, labels: Labels, subject: string, add: AddSeries): void {
    DIRECTIONS.forEach((direction, side) => {
      let first = -1;
      this.layout = addDirection(direction, labels, subject, (series) => {
        const index = add(series);
        if (first < 0) first = index;
        return index < 0 ? -1 : index - first;
      });
      this.slots[this.sides] = firstSlot + side;
      this.firstSeries[this.sides++] = first;
    });
  }

  setLimits(port: number, ceiling: number, capacity: number, rawRate: number): void {
    this.ceilings[port] = ceiling;
    this.capacities[port] = capacity;
    this.rawRates[port] = rawRate;
  }

  /** Sets `fastest` and `fullest`. The latter is NaN if the frame lacks the bytes of a port. */
  inspect(frames: Frames): void {
    const { sides, slots, ceilings } = this;
    let [fastest, fullest] = [0, 0];
    for (let side = 0; side < sides; side += 2) {
      const ceiling = ceilings[side >> 1];
      const bytes = Math.max(frames.integer(slots[side]), frames.integer(slots[side + 1]));
      if (ceiling > fastest) fastest = ceiling;
      fullest = Math.max(fullest, bytes / ceiling);
    }
    this.fastest = fastest;
    this.fullest = fullest;
  }

  /** Adds a tick to the open window. */
  add(frames: Frames, observed: number): void {
    const { sides, slots, amounts, layout } = this;
    if (!layout) return;
    for (let port = 0, seconds = observed / SECOND; port < sides / 2; port++) {
      this.rooms[port] += this.capacities[port] * seconds;
      this.rawRooms[port] += this.rawRates[port] * seconds;
    }
    for (let count = 0; count <= layout.others.length; count++) {
      const { slot, scale } = count === 0 ? layout.bytes : layout.others[count - 1];
      for (let side = 0; side < sides; side++)
        amounts[count * sides + side] += frames.integer(slots[side] + slot) * scale;
    }
  }

  /** Fills the writer's open window. A rate times the window's length is always the step of its total. */
  write(writer: TableWriter, { span, observed, scale, isSure }: OpenWindow): void {
    const { sides, firstSeries, amounts, totals, rooms, rawRooms, layout } = this;
    if (!layout) return;
    const { bytes: own, others, utilization, packetSize } = layout;
    const inverseSpan = isSure ? SECOND / span : NaN;
    const observedSeconds = observed / SECOND;
    for (let side = 0; side < sides; side++) {
      const first = firstSeries[side];
      const bytes = amounts[side];
      const rawRoom = rawRooms[side >> 1];
      // Timing noise can put a full link slightly above its raw rate. That limits the estimate, but never what was counted.
      const factor = bytes > rawRoom ? Math.max((scale * rawRoom) / bytes, 1) : scale;
      const perSecond = factor * inverseSpan;
      if (own.total >= 0) {
        totals.add(side, Math.round(bytes * factor));
        writer.setTotal(first + own.total, totals.origins[side], totals.offsets[side]);
        writer.set(first + own.rate, bytes * perSecond);
        writer.set(first + utilization, Math.min((bytes * perSecond * observedSeconds) / rooms[side >> 1], 1));
      }
      if (packetSize >= 0 && amounts[sides + side] > 0) writer.set(first + packetSize, bytes / amounts[sides + side]);
      for (let count = 0, at = sides + side; count < others.length; count++, at += sides) {
        const { total, rate } = others[count];
        if (!(amounts[at] >= 0)) continue;
        totals.add(at, Math.round(amounts[at] * factor));
        if (total >= 0) writer.setTotal(first + total, totals.origins[at], totals.offsets[at]);
        if (rate >= 0) writer.set(first + rate, amounts[at] * perSecond);
      }
    }
    amounts.fill(0, 0, (others.length + 1) * sides);
    rooms.fill(0);
    rawRooms.fill(0);
  }
}
