import { defineSeries, type Link, type Series } from '../../model/table.js';
import type { ScannedPort } from '../../native/addon.js';
import type { Frames } from '../../native/frames.js';
import { KINDS_BY_VENDOR, type PciNames } from '../../pci/pci-names.js';
import { Total } from '../../sampling/counter.js';
import type { SourceOutput } from '../../sampling/source-output.js';
import type { TableWriter } from '../../sampling/table-writer.js';
import { WindowGrid } from '../../sampling/window-grid.js';
import { type Options, wants } from '../../settings/options.js';
import { selects } from '../../settings/values.js';
import { MILLISECOND, SECOND } from '../../support/time.js';
import { type Chip, tableOf } from './chip.js';
import { FIELDS } from './fields.js';
import { CHIP_SLOT, firstSlotOf } from './layout.js';
import { PortDecoder } from './port-decoder.js';
import type { PortDirection } from './port-direction.js';
import { TemperatureDecoder } from './temperature-decoder.js';

/** The chip counts double words in 32 bits. */
const WRAP_BYTES = 2 ** 34;
/** A tick whose observed time is less certain than this share of it counts as blind time. */
const TIMING_TOLERANCE = 0.05;
const LINK_TOLERANCE = 1.1;
/** Blind time is covered by estimate up to this much beyond the interval. More is a gap. */
const MAX_BLIND_TIME = 100 * MILLISECOND;

const DOUBTS = {
  overrun: 'a read came so late that its counters may have wrapped',
  stalled: 'a read was held up while the counters were stopped',
  impossible: 'a port counted more than its link can carry; is another program sampling this switch?',
};
type Verdict = 'counted' | 'blind' | 'unmeasured' | keyof typeof DOUBTS;

function linkOf({ address: device }: Chip, { id, upstream, attached }: ScannedPort, names: PciNames): Link {
  const link = { kind: 'switch-port', device, port: String(id), role: upstream ? 'upstream' : 'downstream' } as const;
  if (!attached) return link;
  const { address, vendorId, deviceId } = attached;
  return { ...link, peer: { address, name: names.of(vendorId, deviceId), kind: KINDS_BY_VENDOR.get(vendorId) } };
}

/** Turns one chip's frames into windows of the wanted length, for the wanted ports and fields. */
export class ChipDecoder {
  readonly writer: TableWriter;
  upstream: PortDecoder | undefined;
  private readonly temperature: TemperatureDecoder | undefined;
  private readonly ports: PortDecoder[] = [];
  private readonly directions: readonly PortDirection[];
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
    private readonly output: SourceOutput,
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
      if (!selects(options.ports, port.id)) return;
      const portLabels = { ...labels, port: String(port.id) };
      const link = linkOf(chip, port, names);
      const { peer, role = '' } = link;
      const subject = `Port ${port.id}${peer ? ` ${peer.name} (${peer.address})` : port.upstream ? ' upstream' : ''}`;
      const about = { ...portLabels, role, ...(peer && { device: peer.address, device_name: peer.name }) };
      info.push({ ...defineSeries(FIELDS.portInfo, about, subject), link });
      this.ports.push(new PortDecoder(port, firstSlotOf(index), portLabels, subject, (each) => add({ ...each, link })));
      if (port.upstream) this.upstream = this.ports.at(-1);
    });
    this.directions = this.ports.flatMap((port) => port.directions);
    this.observedIndex = add(defineSeries(FIELDS.observedRatio, labels, 'Chip', 'Observed'));
    add(defineSeries(FIELDS.observedTime, labels, 'Chip', 'Observed time'));

    const table = tableOf(chip);
    this.writer = output.addTable({ ...table, interval: options.interval, series, info });
    this.grid = new WindowGrid(options.interval);
    if (wants(options, FIELDS.temperature)) this.temperature = new TemperatureDecoder(table, options.interval, output);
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
    this.writer.fail(time, reason);
    this.temperature?.writer.fail(time, reason);
  }

  checkStall(time: number, tick: number, reason: string): void {
    const silentSince = this.writer.silentSince(time, tick);
    if (silentSince !== undefined) this.fail(silentSince, reason);
  }

  /** Its tables leave the session. */
  retire(): void {
    this.flush();
    this.writer.ended = true;
    if (this.temperature) this.temperature.writer.ended = true;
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
      port.advance(frames, this.writer);
    }
    if (verdict === 'counted') this.observed += observed;
    this.lastEnd = end;
    this.writer.succeed(end);
    this.temperature?.decode(frames);

    const waitsForTraffic =
      hasTraffic && this.observed === 0 && end - this.windowStart < this.writer.table.interval + MAX_BLIND_TIME;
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
    if (span - observed > MAX_BLIND_TIME || (isUncertain && span > 2 * MAX_BLIND_TIME)) return 'stalled';
    if (isUncertain) return 'blind';
    return isImpossible ? 'impossible' : 'counted';
  }

  private closeWindow(): void {
    const { writer, observed } = this;
    const span = this.lastEnd - this.windowStart;
    writer.openWindow(this.windowStart, this.lastEnd);
    for (const port of this.ports) port.write(writer);
    if (this.observedIndex >= 0) {
      const window = { span, observed };
      for (const side of this.directions) side.write(writer, window);
      this.observedTime.add(observed / SECOND);
      writer.set(this.observedIndex, observed / span);
      writer.setTotal(this.observedIndex + 1, this.observedTime);
    }
    this.windowStart = this.lastEnd;
    this.observed = 0;
  }

  private reportDoubt(doubt: string, time: number): void {
    this.output.costs.droppedValues += this.ports.length * 2;
    if (this.reportedDoubts.has(doubt)) return;
    this.reportedDoubts.add(doubt);
    this.writer.report('notice', time, `${this.writer.table.title}: left a gap, because ${doubt}`);
  }
}
