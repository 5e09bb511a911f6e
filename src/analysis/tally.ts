import type { Direction } from '../model/table.js';
import { SECOND } from '../support/time.js';
import { capacityOfFlow, type Flow, type LinkWindows, type Subject } from './link-windows.js';

/** A link counts as saturated from this share of its capacity. */
export const SATURATION = 0.9;

/** A window with more than this share was not measured against the right capacity, or its counter moves in steps. */
const MAX_UTILIZATION = 1.1;

/** With a rate for less than this share of a stretch, its bytes are given as a lower bound. */
export const MIN_MEASURED = 0.98;

/** One direction of a link over a stretch of time. Rates are bytes per second; moments are on the batches' clock. */
export interface Traffic {
  readonly bytes: number;
  /** For how long the rate was known. Where that is less than the stretch, `bytes` is a lower bound. */
  readonly measuredSeconds: number;
  /** The length of its windows: what was asked for, or their mean where they came out longer. */
  readonly windowSeconds: number;
  /** The share of the whole stretch in which its counters ran. */
  readonly observedRatio: number;
  readonly meanRate?: number;
  /** In its place, if bytes were counted but no window had a rate: the least that the mean can have been. */
  readonly minMeanRate?: number;
  /** The highest of any one sampling window, and that window's end. */
  readonly peakRate?: number;
  readonly peakAt?: number;
  /** These need a capacity. `saturatedAt` is the end of the first saturated window. */
  readonly utilization?: number;
  readonly peakUtilization?: number;
  readonly saturatedSeconds?: number;
  readonly saturatedAt?: number;
  /** What it was made of, where that was sampled. */
  readonly writeBytes?: number;
  readonly readRequests?: number;
  readonly readDataBytes?: number;
  readonly meanPacketBytes?: number;
}

/** A port or device over a stretch of time, as plain data. What was not measured is left out. */
export interface Figures extends Omit<Subject, 'id' | 'flows' | 'hasErrors'>, Partial<Record<Direction, Traffic>> {
  readonly newErrors?: number;
}

// A flow's cells.
const [BYTES, UNRATED, TIME, OBSERVED, PEAK, PEAK_AT, USE, USE_TIME, PEAK_USE, FULL_TIME, FULL_AT] = Array(11).keys();
const [WRITES, READ_REQUESTS, READ_DATA, PACKETS, PACKET_BYTES, WINDOWS, CELLS] = [11, 12, 13, 14, 15, 16, 17];

export const bytesOf = ({ receive, transmit }: Figures): number => (receive?.bytes ?? 0) + (transmit?.bytes ?? 0);

function grown(values: Float64Array, least: number): Float64Array<ArrayBuffer> {
  const larger = new Float64Array(Math.ceil(least * 1.25));
  larger.set(values);
  return larger;
}

/** The sums of all links over one stretch of time, which may have holes. Every figure that is shown comes from here. */
export class Tally {
  private cells = new Float64Array(0);
  /** By the id of a subject. */
  private errors = new Float64Array(0);

  /** Adds all of these windows, less any time before `from`. */
  addAll(windows: LinkWindows, from = -Infinity): void {
    const { start, end, count } = windows.samples;
    let window = 0;
    for (; window < count && start[window] < from; window++) {
      const length = end[window] - start[window];
      this.add(windows, window, length > 0 ? Math.max(end[window] - from, 0) / length : 1);
    }
    if (window < count) this.addRun(windows, window, count, 1);
  }

  /** Adds a share of one window. `rates` are by series, for that part, where they differ from the whole window's. */
  add(windows: LinkWindows, window: number, share: number, rates?: Float64Array): void {
    this.addRun(windows, window, window + 1, share, rates);
  }

  /** `seconds` is the length of the stretch. */
  figuresOf(of: Subject, seconds: number): Figures {
    const { source, device, title, subject, simulated, link, flows } = of;
    const newErrors = of.hasErrors ? Math.round(this.errors.at(of.id) ?? 0) : undefined;
    const [receive, transmit] = [flows.receive, flows.transmit].map((flow) => flow && this.trafficOf(flow, seconds));
    return {
      source,
      device,
      title,
      subject,
      simulated,
      link,
      receive,
      transmit,
      newErrors,
    };
  }

  trafficOf(flow: Flow, seconds: number): Traffic {
    const cells = this.cellsFor(flow).subarray(flow.id * CELLS);
    const meanRate = cells[BYTES] / cells[TIME];
    const utilization = Math.min(cells[USE] / cells[USE_TIME], 1);
    return {
      bytes: Math.round(cells[BYTES] + cells[UNRATED]),
      measuredSeconds: cells[TIME],
      windowSeconds: Math.max(cells[TIME] / cells[WINDOWS] || 0, flow.interval / SECOND),
      observedRatio: Math.min(cells[OBSERVED] / seconds, 1) || 0,
      ...(cells[TIME] > 0 && {
        meanRate,
        peakRate: Math.max(cells[PEAK], meanRate),
        peakAt: cells[PEAK_AT] || undefined,
      }),
      ...(cells[TIME] === 0 && cells[UNRATED] > 0 && { minMeanRate: cells[UNRATED] / seconds }),
      ...(cells[USE_TIME] > 0 && {
        utilization,
        peakUtilization: Math.min(Math.max(cells[PEAK_USE], utilization), 1),
        // A counter that moves in steps can be full on average without one window that shows it.
        saturatedSeconds: cells[FULL_TIME] === 0 && utilization >= SATURATION ? undefined : cells[FULL_TIME],
        saturatedAt: cells[FULL_AT] || undefined,
      }),
      ...(cells[PACKETS] > 0 && {
        writeBytes: Math.round(cells[WRITES]),
        readRequests: Math.round(cells[READ_REQUESTS]),
        readDataBytes: Math.round(cells[READ_DATA]),
        meanPacketBytes: cells[PACKET_BYTES] / cells[PACKETS],
      }),
    };
  }

  /** Flow by flow, so that each one's cells are fetched once. */
  private addRun(windows: LinkWindows, first: number, limit: number, share: number, rates?: Float64Array): void {
    const { samples, columns, newErrors, unratedBytes } = windows;
    const { offsets, start, end } = samples;
    const width = samples.origins.length;
    const { observed } = windows.roles;
    for (const { subject, counts } of newErrors) {
      if (subject.id >= this.errors.length) this.errors = grown(this.errors, subject.id + 1);
      for (let window = first; window < limit; window++) this.errors[subject.id] += counts[window] * share;
    }
    for (let window = first; unratedBytes.size > 0 && window < limit; window++) {
      for (const [flow, bytes] of unratedBytes.get(window) ?? []) {
        this.cellsFor(flow)[flow.id * CELLS + UNRATED] += bytes * share;
      }
    }
    const secondsPerNanosecond = share / SECOND;
    for (const { flow, rate: rateIndex, utilization, mix } of columns) {
      const cells = this.cellsFor(flow);
      const at = flow.id * CELLS;
      const capacity = utilization < 0 ? capacityOfFlow(flow) : NaN;
      const hasMix = mix.length > 0;
      for (let window = first, row = first * width; window < limit; window++, row += width) {
        const rate = offsets[row + rateIndex];
        if (!(rate >= 0)) continue;
        const seconds = (end[window] - start[window]) * secondsPerNanosecond;
        const within = rates ? rates[rateIndex] : rate;
        const weight = rates && rate > 0 ? (seconds * within) / rate : seconds;
        const use = utilization < 0 ? rate / capacity : offsets[row + utilization];
        cells[at + BYTES] += within * seconds;
        cells[at + TIME] += seconds;
        cells[at + WINDOWS] += share;
        cells[at + OBSERVED] += observed < 0 ? seconds : seconds * (offsets[row + observed] || 0);
        if (hasMix && rate > 0 && offsets[row + mix[3]] > 0) {
          for (let part = 0; part < 3; part++) cells[at + WRITES + part] += offsets[row + mix[part]] * weight;
          cells[at + PACKETS] += (within * seconds) / offsets[row + mix[3]];
          cells[at + PACKET_BYTES] += within * seconds;
        }
        // A window that lies mostly outside the stretch says little of its peak, and a neighbour's burst is not ours.
        const own = share < 0.5 ? 0 : within < rate ? within / rate : 1;
        if (rate * own > cells[at + PEAK]) {
          cells[at + PEAK] = rate * own;
          cells[at + PEAK_AT] = end[window];
        }
        if (!(use >= 0)) continue;
        cells[at + USE] += use * weight;
        cells[at + USE_TIME] += seconds;
        if (use > MAX_UTILIZATION) continue;
        if (use * own > cells[at + PEAK_USE]) cells[at + PEAK_USE] = use * own;
        if (use < SATURATION) continue;
        cells[at + FULL_TIME] += seconds;
        cells[at + FULL_AT] ||= end[window];
      }
    }
  }

  private cellsFor({ id }: Flow): Float64Array {
    if ((id + 1) * CELLS > this.cells.length) this.cells = grown(this.cells, (id + 1) * CELLS);
    return this.cells;
  }
}
