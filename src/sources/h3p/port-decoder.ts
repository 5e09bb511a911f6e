import type { Field } from '../../model/field.js';
import { defineSeries, type Direction, DIRECTIONS, type Labels, type Series } from '../../model/table.js';
import type { ScannedPort } from '../../native/addon.js';
import type { Frames } from '../../native/frames.js';
import { Counter, Total } from '../../session/counter.js';
import type { Track } from '../../session/track.js';
import { SECOND } from '../../support/time.js';
import { linkCapacity } from '../../topology/link.js';
import { DIRECTION_TITLES, trafficSeries } from '../traffic.js';
import { ERROR_TYPES, FIELDS, TRAFFIC } from './fields.js';
import { PORT_SLOT } from './layout.js';

const FASTEST_LINK = linkCapacity(6, 16);
/** The reader's generation * 256 + width, for a link that is down. */
const DOWN = 0;
const UNKNOWN = -1;

/** Adds a series to the chip's table if it is wanted. Returns its index there, or -1. */
export type AddSeries = (series: Series) => number;

/** One direction of a port. */
class Lane {
  /** Counted in the open window. */
  bytes = 0;
  packets = 0;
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
}

const describeLink = (link: number): string => (link === DOWN ? 'down' : `Gen${link >> 8} x${link & 255}`);

/** The series of one port, and its share of the chip's open window. */
export class PortDecoder {
  /** Bytes per second that the port can have carried during the latest tick. */
  ceiling: number;
  /** Set while the frames of an upstream port hold no link. */
  isLinkUnreadable = false;
  private lentLink = UNKNOWN;
  private readonly fastest: number;
  private link = UNKNOWN;
  private lastKnownLink = UNKNOWN;
  private capacity = NaN;
  private tickCapacity = NaN;
  /** What the link could have carried in the open window's observed time. */
  private room = 0;
  private hasErrors = false;
  private readonly lanes: readonly Lane[];
  private readonly errors = ERROR_TYPES.map(({ bits }) => new Counter({ bits }));
  private readonly errorRegisters = ERROR_TYPES.map(() => -1);
  private readonly errorsIndex: number;
  private readonly generationIndex: number;
  private readonly widthIndex: number;
  private atCeilingSince = NaN;

  constructor(
    private readonly port: ScannedPort,
    private readonly slot: number,
    labels: Labels,
    private readonly subject: string,
    add: AddSeries,
  ) {
    this.ceiling = this.fastest = linkCapacity(port.maxGeneration, port.maxWidth) || FASTEST_LINK;
    this.lanes = DIRECTIONS.map((direction) => new Lane(direction, labels, subject, add));
    [this.errorsIndex] = ERROR_TYPES.map(({ type, title }) =>
      add(defineSeries(FIELDS.errors, { ...labels, type }, subject, title)),
    );
    this.generationIndex = add(defineSeries(FIELDS.generation, labels, subject, 'Generation'));
    this.widthIndex = add(defineSeries(FIELDS.width, labels, subject, 'Width'));
  }

  /** The link to assume while it is unreadable. */
  lendLink(generation: number, width: number): void {
    this.lentLink = linkCapacity(generation, width) > 0 ? generation * 256 + width : UNKNOWN;
  }

  /** Works out what the link could carry during the frame's tick, and changes nothing that a window shows. */
  measureCapacity(frames: Frames): void {
    const link = this.linkIn(frames);
    const capacity = link === this.link ? this.capacity : linkCapacity(link >> 8, link & 255);
    // The link may have changed at any moment of the tick, so the faster of the two is the limit.
    this.tickCapacity = Math.max(capacity || 0, this.capacity || 0) || NaN;
    this.ceiling = this.tickCapacity || this.fastest;
  }

  /** The larger of the two directions' bytes in the frame; NaN if they are missing. */
  busiest(frames: Frames): number {
    return Math.max(frames.integer(this.slot + PORT_SLOT.bytes), frames.integer(this.slot + PORT_SLOT.bytes + 1));
  }

  addTraffic(frames: Frames, observed: number): void {
    this.room += (this.tickCapacity * observed) / SECOND;
    for (let direction = 0; direction < 2; direction++) {
      const lane = this.lanes[direction];
      lane.bytes += frames.integer(this.slot + PORT_SLOT.bytes + direction);
      if (lane.packetsIndex >= 0) lane.packets += frames.integer(this.slot + PORT_SLOT.packets + direction);
    }
  }

  /** Takes the frame's link and error registers. */
  advance(frames: Frames, track: Track): void {
    const link = this.linkIn(frames);
    if (link !== this.link) this.changeLink(link, frames.end, track);
    if (this.errorsIndex >= 0) this.advanceErrors(frames, track);
  }

  /** Fills the track's open window, of `span` nanoseconds. With `observed` 0, its traffic is unknown. */
  write(track: Track, span: number, observed: number): void {
    for (const lane of this.lanes) {
      if (lane.bytesIndex < 0) break;
      if (observed > 0) {
        lane.totalBytes.add(Math.round((lane.bytes * span) / observed));
        lane.totalPackets.add(Math.round((lane.packets * span) / observed) || 0);
        // Timing noise can put a saturated link slightly above its capacity; the chip's decoder rejects more.
        const carried = lane.bytes > this.room ? this.room : lane.bytes;
        track.set(lane.rateIndex, (carried * SECOND) / observed);
        track.set(lane.utilizationIndex, carried / this.room);
      }
      track.setTotal(lane.bytesIndex, lane.totalBytes);
      if (lane.packetsIndex >= 0 && !Number.isNaN(lane.packets)) track.setTotal(lane.packetsIndex, lane.totalPackets);
      lane.bytes = lane.packets = 0;
    }
    this.room = 0;
    for (let type = 0; this.hasErrors && type < this.errors.length; type++) {
      track.setTotal(this.errorsIndex + type, this.errors[type]);
    }
    if (this.widthIndex >= 0 && this.link !== UNKNOWN) {
      track.set(this.widthIndex, this.link & 255);
      if (this.link !== DOWN) track.set(this.generationIndex, this.link >> 8);
    }
  }

  private linkIn(frames: Frames): number {
    if (!frames.has(this.slot + PORT_SLOT.link)) return UNKNOWN;
    const link = frames.low(this.slot + PORT_SLOT.link);
    if (link === this.link && !this.isLinkUnreadable) return link;
    const isValid = linkCapacity(link >> 8, link & 255) > 0;
    // We reach the chip through its upstream link, so that one is never down: its config space was unreadable.
    this.isLinkUnreadable = this.port.upstream && !isValid;
    if (isValid) return link;
    if (this.port.upstream) return this.lentLink;
    return (link & 255) === 0 ? DOWN : UNKNOWN;
  }

  private changeLink(link: number, time: number, track: Track): void {
    this.link = link;
    this.capacity = linkCapacity(link >> 8, link & 255);
    if (link === UNKNOWN) return;
    if (this.lastKnownLink !== UNKNOWN && this.lastKnownLink !== link) {
      const change = `link changed from ${describeLink(this.lastKnownLink)} to ${describeLink(link)}`;
      track.report('link-change', time, `${track.table.title}, ${this.subject}: ${change}`);
    }
    this.lastKnownLink = link;
  }

  private advanceErrors(frames: Frames, track: Track): void {
    const slot = this.slot + PORT_SLOT.errors;
    this.hasErrors = frames.has(slot);
    if (!this.hasErrors) return;
    let wasReset = false;
    for (let type = 0; type < this.errors.length; type++) {
      const reading = frames.low(slot + type);
      if (reading === this.errorRegisters[type]) continue;
      this.errorRegisters[type] = reading;
      const counter = this.errors[type];
      // The 32-bit registers come first. If one of them was reset, a fall in a narrow one is no wrap either.
      if (wasReset && type >= 2) counter.restartIfAbove(reading);
      counter.advance(0, reading);
      wasReset ||= Number.isNaN(counter.increase);
    }
    this.watchCeiling(frames.low(slot + 2) === 0xff || frames.low(slot + 3) === 0xffff, frames.end, track);
  }

  /** Whether the narrow registers wrap or stick at their top is not documented, so say when one seems stuck. */
  private watchCeiling(atCeiling: boolean, time: number, track: Track): void {
    if (!atCeiling) {
      this.atCeilingSince = NaN;
    } else if (Number.isNaN(this.atCeilingSince)) {
      this.atCeilingSince = time;
    } else if (time - this.atCeilingSince > SECOND) {
      this.atCeilingSince = Infinity;
      const doubt = 'an error register stays at its highest value, so further errors may go uncounted';
      track.report('notice', time, `${track.table.title}, ${this.subject}: ${doubt}`);
    }
  }
}
