import { defineSeries, DIRECTIONS, type Labels } from '../../model/table.js';
import type { ScannedPort } from '../../native/addon.js';
import type { Frames } from '../../native/frames.js';
import { linkCapacity } from '../../pci/link.js';
import { Counter } from '../../sampling/counter.js';
import type { TableWriter } from '../../sampling/table-writer.js';
import { SECOND } from '../../support/time.js';
import { ERROR_TYPES, FIELDS } from './fields.js';
import { PORT_SLOT } from './layout.js';
import { type AddSeries, PortDirection } from './port-direction.js';

/**
 * Bytes per second on the wire, which is also the vendor's formula. A Gen6 link spends part of that on its flits, but
 * whether the chip counts that part is not known, so only this tells what is impossible.
 */
const rawRate = (generation: number, width: number): number =>
  generation === 6 ? linkCapacity(5, width) * 2 : linkCapacity(generation, width);

const MAX_LINK_RATE = rawRate(6, 16);
/** The reader's generation * 256 + width, for a link that is down. */
const DOWN = 0;
const UNKNOWN = -1;

const describeLink = (link: number): string => (link === DOWN ? 'down' : `Gen${link >> 8} x${link & 255}`);

/** The series of one port, and its share of the chip's open window. */
export class PortDecoder {
  /** Bytes per second that the port can have carried during the latest tick. */
  ceiling = NaN;
  /** The larger of the two directions' bytes in the latest tick; NaN if they are missing. */
  busiest = NaN;
  /** Set while the frames of an upstream port hold no link. */
  isLinkUnreadable = false;
  /** Set when the chip was away: a fall in a narrow register is then a reset rather than a wrap. */
  mayHaveBeenReset = false;
  private lentLink = UNKNOWN;
  private readonly fastest: number;
  private link = UNKNOWN;
  private lastKnownLink = UNKNOWN;
  private raw = NaN;
  private tickRaw = NaN;
  private tickCapacity = NaN;
  private hasErrors = false;
  readonly directions: readonly PortDirection[];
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
    private readonly usesVendorCapacity = false,
  ) {
    this.ceiling = this.fastest = rawRate(port.maxGeneration, port.maxWidth) || MAX_LINK_RATE;
    this.directions = DIRECTIONS.map((direction) => new PortDirection(direction, slot, labels, subject, add));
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

  /** Sets `ceiling` and `busiest` for the frame, and changes nothing that a window shows. */
  inspect(frames: Frames): void {
    const link = this.linkIn(frames);
    if (link !== this.link || this.tickRaw !== this.raw) {
      // The link may have changed at any moment of the tick, so the faster of the two is the limit.
      const faster = rawRate(link >> 8, link & 255) > (this.raw || 0) ? link : this.link;
      this.tickRaw = rawRate(faster >> 8, faster & 255);
      this.tickCapacity = this.usesVendorCapacity ? this.tickRaw : linkCapacity(faster >> 8, faster & 255);
      this.ceiling = this.tickRaw || this.fastest;
    }
    this.busiest = Math.max(
      frames.integer(this.slot + PORT_SLOT.bytes),
      frames.integer(this.slot + PORT_SLOT.bytes + 1),
    );
  }

  addTraffic(frames: Frames, observed: number): void {
    const seconds = observed / SECOND;
    for (const side of this.directions) side.add(frames, this.tickCapacity * seconds, this.tickRaw * seconds);
  }

  /** Takes the frame's link and error registers. */
  advance(frames: Frames, writer: TableWriter): void {
    const link = this.linkIn(frames);
    if (link !== this.link) this.changeLink(link, frames.end, writer);
    if (this.errorsIndex >= 0) this.advanceErrors(frames, writer);
  }

  /** Puts its errors and link in the writer's open window. */
  write(writer: TableWriter): void {
    for (let type = 0; this.hasErrors && type < this.errors.length; type++) {
      writer.setTotal(this.errorsIndex + type, this.errors[type]);
    }
    if (this.widthIndex >= 0 && this.link !== UNKNOWN) {
      writer.set(this.widthIndex, this.link & 255);
      if (this.link !== DOWN) writer.set(this.generationIndex, this.link >> 8);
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

  private changeLink(link: number, time: number, writer: TableWriter): void {
    this.link = link;
    this.raw = rawRate(link >> 8, link & 255);
    if (link === UNKNOWN) return;
    if (this.lastKnownLink !== UNKNOWN && this.lastKnownLink !== link) {
      const change = `link changed from ${describeLink(this.lastKnownLink)} to ${describeLink(link)}`;
      writer.report('link-change', time, `${writer.table.title}, ${this.subject}: ${change}`, {
        labels: { port: String(this.port.id) },
      });
    }
    this.lastKnownLink = link;
  }

  private advanceErrors(frames: Frames, writer: TableWriter): void {
    const slot = this.slot + PORT_SLOT.errors;
    this.hasErrors = frames.has(slot);
    if (!this.hasErrors) return;
    let wasReset = this.mayHaveBeenReset;
    this.mayHaveBeenReset = false;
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
    this.watchCeiling(frames.low(slot + 2) === 0xff || frames.low(slot + 3) === 0xffff, frames.end, writer);
  }

  /** Whether the narrow registers wrap or stick at their top is not documented, so say when one seems stuck. */
  private watchCeiling(atCeiling: boolean, time: number, writer: TableWriter): void {
    if (!atCeiling) {
      this.atCeilingSince = NaN;
    } else if (Number.isNaN(this.atCeilingSince)) {
      this.atCeilingSince = time;
    } else if (time - this.atCeilingSince > SECOND) {
      this.atCeilingSince = Infinity;
      const doubt = 'an error register stays at its highest value, so further errors may go uncounted';
      writer.report('notice', time, `${writer.table.title}, ${this.subject}: ${doubt}`, {
        labels: { port: String(this.port.id) },
      });
    }
  }
}
