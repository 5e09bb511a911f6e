import { defineSeries, type Series } from '../../model/table.js';
import type { ScannedPort } from '../../native/addon.js';
import type { Frames } from '../../native/frames.js';
import { type Options, wants } from '../../options/options.js';
import { Total } from '../../session/counter.js';
import type { Outlet } from '../../session/outlet.js';
import type { Track } from '../../session/track.js';
import { WindowGrid } from '../../session/window-grid.js';
import { MILLISECOND, SECOND } from '../../support/time.js';
import type { PciNames } from '../../topology/pci-names.js';
import { type Chip, chipTitle } from './chip.js';
import { FIELDS } from './fields.js';
import type { Lane } from './lane.js';
import { CHIP_SLOT, firstSlotOf } from './layout.js';
import { PortDecoder } from './port-decoder.js';
import { TemperatureDecoder } from './temperature-decoder.js';

/** The chip counts double words in 32 bits. */
const WRAP_BYTES = 2 ** 34;
/** A tick whose observed time is less certain than this share of it counts as blind time. */
const TIMING_TOLERANCE = 0.05;
const LINK_TOLERANCE = 1.1;
/** Blind time is covered by estimate up to this much beyond the interval. More is a gap. */
const LONGEST_BLIND_TIME = 100 * MILLISECOND;

const DOUBTS = {
  overrun: 'a read came so late that its counters may have wrapped',
  stalled: 'a read was held up while the counters were stopped',
  impossible: 'a port counted more than its link can carry; is another program sampling this switch?',
};
type Verdict = 'counted' | 'blind' | 'unmeasured' | keyof typeof DOUBTS;

function describePort(port: ScannedPort, names: PciNames): { subject: string; about: Record<string, string> } {
  const { id, upstream, attached } = port;
  const role = upstream ? 'upstream' : 'downstream';
  if (!attached) return { subject: upstream ? `Port ${id} upstream` : `Port ${id}`, about: { role } };
  const name = names.of(attached.vendorId, attached.deviceId);
  return {
    subject: `Port ${id} ${name} (${attached.address})`,
    about: { role, device: attached.address, device_name: name },
  };
}

/** Turns one chip's frames into windows of the wanted length, for the wanted ports and fields. */
export class ChipDecoder {
  readonly track: Track;
  upstream: PortDecoder | undefined;
  private readonly temperature: TemperatureDecoder | undefined;
  private readonly ports: PortDecoder[] = [];
  private readonly lanes: readonly Lane[];
  private readonly grid: WindowGrid;
  private readonly observedIndex: number;
  private readonly observedTime = new Total();
  private readonly reportedDoubts = new Set<string>();
  /** The open window runs from `windowStart` to `lastEnd`, and the counters ran for `observed` of that. */
  private windowStart = NaN;
  private lastEnd = NaN;
  private observed = 0;

  constructor(
    chip: Chip,
    names: PciNames,
    options: Options,
    private readonly outlet: Outlet,
  ) {
    const series: Series[] = [];
    const add = (each: Series): number => (wants(options, each.field) ? series.push(each) - 1 : -1);
    const labels = { switch: chip.address };
    const { model, serial, simulated } = chip;
    const info = [
      defineSeries(FIELDS.chipInfo, {
        ...labels,
        index: String(chip.index),
        model,
        serial,
        simulated: String(simulated),
      }),
    ];
    chip.ports.forEach((port, index) => {
      if (options.ports?.includes(port.id) === false) return;
      const portLabels = { ...labels, port: String(port.id) };
      const { subject, about } = describePort(port, names);
      info.push(defineSeries(FIELDS.portInfo, { ...portLabels, ...about }, subject));
      this.ports.push(new PortDecoder(port, firstSlotOf(index), portLabels, subject, add));
      if (port.upstream) this.upstream = this.ports.at(-1);
    });
    this.lanes = this.ports.flatMap((port) => port.lanes);
    this.observedIndex = add(defineSeries(FIELDS.observedRatio, labels, 'Chip', 'Observed'));
    add(defineSeries(FIELDS.observedTime, labels, 'Chip', 'Observed time'));

    const table = { device: chip.address, title: chipTitle(chip), simulated };
    this.track = outlet.track({ ...table, interval: options.interval, series, info });
    this.grid = new WindowGrid(options.interval);
    if (wants(options, FIELDS.temperature)) this.temperature = new TemperatureDecoder(table, options.interval, outlet);
  }

  /** `tick` is the time that the sampler aimed for between these frames. */
  decode(frames: Frames, tick: number): void {
    while (frames.next()) {
      if (frames.start !== this.lastEnd) {
        this.flush();
        this.windowStart = this.lastEnd = frames.start;
      }
      if (frames.has(CHIP_SLOT.alive)) this.decodeFrame(frames, tick);
      else this.fail(frames.end, 'its registers read as all ones');
    }
  }

  /** Ends the open window early, if it holds anything. */
  flush(): void {
    if (this.lastEnd > this.windowStart) this.closeWindow();
  }

  private fail(time: number, reason: string): void {
    this.flush();
    for (const port of this.ports) port.mayHaveBeenReset = true;
    this.track.fail(time, reason);
    this.temperature?.track.fail(time, reason);
  }

  checkStall(time: number, tick: number, reason: string): void {
    const silentSince = this.track.silentSince(time, tick);
    if (silentSince !== undefined) this.fail(silentSince, reason);
  }

  /** Its tables leave the session. */
  retire(): void {
    this.flush();
    this.track.ended = true;
    if (this.temperature) this.temperature.track.ended = true;
  }

  private decodeFrame(frames: Frames, tick: number): void {
    const { end } = frames;
    const observed = frames.integer(CHIP_SLOT.observed);
    const hasTraffic = this.observedIndex >= 0;
    const verdict = hasTraffic ? this.judge(frames, observed) : 'blind';
    const isGap = verdict !== 'counted' && verdict !== 'blind';
    if (isGap) this.flush();
    if (isGap && verdict !== 'unmeasured') this.reportDoubt(DOUBTS[verdict], end);

    for (const port of this.ports) {
      if (verdict === 'counted') port.addTraffic(frames, observed);
      port.advance(frames, this.track);
    }
    if (verdict === 'counted') this.observed += observed;
    this.lastEnd = end;
    this.track.succeed(end);
    this.temperature?.decode(frames);

    const waitsForTraffic =
      hasTraffic && this.observed === 0 && end - this.windowStart < this.track.table.interval + LONGEST_BLIND_TIME;
    if ((this.grid.closes(end, tick) && !waitsForTraffic) || isGap) this.closeWindow();
  }

  private judge(frames: Frames, observed: number): Verdict {
    if (!(observed > 0)) return 'unmeasured';
    let isImpossible = false;
    for (const port of this.ports) {
      port.inspect(frames);
      const most = (port.ceiling * observed) / SECOND;
      const bytes = port.busiest;
      if (Number.isNaN(bytes)) return 'unmeasured';
      if (most >= WRAP_BYTES) return 'overrun';
      isImpossible ||= bytes > most * LINK_TOLERANCE;
    }
    // The thread was held up inside one sweep, so when the counters were read is not known well enough.
    const isUncertain = frames.integer(CHIP_SLOT.timingError) > observed * TIMING_TOLERANCE;
    const span = frames.end - frames.start;
    if (span - observed > LONGEST_BLIND_TIME || (isUncertain && span > 2 * LONGEST_BLIND_TIME)) return 'stalled';
    if (isUncertain) return 'blind';
    return isImpossible ? 'impossible' : 'counted';
  }

  private closeWindow(): void {
    const { track, observed } = this;
    const span = this.lastEnd - this.windowStart;
    track.openWindow(this.windowStart, this.lastEnd);
    for (const port of this.ports) port.write(track);
    if (this.observedIndex >= 0) {
      const window = { span, observed };
      for (const lane of this.lanes) lane.write(track, window);
      this.observedTime.add(observed / SECOND);
      track.set(this.observedIndex, observed / span);
      track.setTotal(this.observedIndex + 1, this.observedTime);
    }
    this.windowStart = this.lastEnd;
    this.observed = 0;
  }

  private reportDoubt(doubt: string, time: number): void {
    this.outlet.costs.droppedValues += this.ports.length * 2;
    if (this.reportedDoubts.has(doubt)) return;
    this.reportedDoubts.add(doubt);
    this.track.report('notice', time, `${this.track.table.title}: left a gap, because ${doubt}`);
  }
}
