import type { Batch } from '../model/batch.js';
import { OBSERVED_RATIO } from '../model/observed.js';
import type { Samples } from '../model/samples.js';
import { DIRECTIONS, type Direction, type Series, type Table } from '../model/table.js';
import { LINK_FIELDS } from '../sources/pcie/fields.js';
import { SECOND } from '../support/time.js';
import { capacityOf } from '../topology/link.js';

/** Rates are bytes per second. What was not measured is left out. */
export interface Flow {
  /** The mean since the previous report. */
  readonly rate?: number;
  /** The mean share of its link. */
  readonly utilization?: number;
  /** The highest rate of any one sampling window since the start. */
  readonly peakRate?: number;
}

/** One port or device. */
export interface Reading extends Readonly<Record<Direction, Flow>> {
  readonly source: string;
  readonly device: string;
  readonly title: string;
  readonly subject: string;
  readonly simulated: boolean;
  readonly lost: boolean;
  /** Since the previous report, and since the start. */
  readonly newErrors?: number;
  readonly errors?: number;
  /** For a switch: the share of time for which its counters ran. */
  readonly observed?: number;
}

/** A mean over time, which starts again with each report. */
class Mean {
  peak: number | undefined;
  private sum = 0;
  private time = 0;
  private latest: number | undefined;
  private latestEnd = -Infinity;

  add(samples: Samples, series: number): void {
    for (let window = 0; window < samples.count; window++) {
      const value = (this.latest = samples.value(window, series));
      this.latestEnd = samples.end[window];
      if (value === undefined) continue;
      const length = samples.end[window] - samples.start[window];
      this.sum += value * length;
      this.time += length;
      this.peak = Math.max(this.peak ?? 0, value);
    }
  }

  /** Windows may be longer than reports, so the latest stands if it ended after `oldest`. */
  take(oldest: number): number | undefined {
    const mean = this.time > 0 ? this.sum / this.time : this.latestEnd > oldest ? this.latest : undefined;
    this.sum = this.time = 0;
    return mean;
  }
}

class Subject {
  readonly rates = { receive: new Mean(), transmit: new Mean() };
  readonly shares = { receive: new Mean(), transmit: new Mean() };
  readonly errorTotals = new Map<string, number>();
  hasTraffic = false;
  errors: number | undefined;
  reportedErrors = 0;

  addRates(samples: Samples, series: number, direction: Direction): void {
    this.hasTraffic = true;
    this.rates[direction].add(samples, series);
  }

  addErrors(samples: Samples, series: number, key: string): void {
    for (let window = 0; window < samples.count; window++) {
      const total = samples.value(window, series);
      if (total === undefined) continue;
      this.errors = (this.errors ?? 0) + Math.max(total - (this.errorTotals.get(key) ?? total), 0);
      this.errorTotals.set(key, total);
    }
  }
}

const keyOf = ({ title }: Table, { subject }: Series): string => `${title}\n${subject}`;

function entryOf<Value>(map: Map<string, Value>, key: string, create: () => Value): Value {
  const value = map.get(key) ?? create();
  map.set(key, value);
  return value;
}

/** Turns batches into a reading per port and device. It knows no clock but theirs. */
export class Meter {
  private subjects = new Map<string, Subject>();
  private readonly observed = new Map<string, Mean>();
  private readonly links = new Map<string, { speed?: number; width?: number }>();
  private readonly lost = new Set<string>();

  add({ samples, events }: Batch): void {
    for (const each of samples) each.table.series.forEach((series, index) => this.addSeries(each, series, index));
    for (const { kind, source, device } of events) {
      if (kind === 'lost') this.lost.add(`${source} ${device}`);
      else if (kind === 'restored') this.lost.delete(`${source} ${device}`);
    }
  }

  /**
   * Switch ports and whatever has traffic counters, in the order of the tables. The rest is only counted, as `quiet`,
   * until it has an error. Subjects that are gone are forgotten.
   */
  take({ tables, time }: Batch): { readings: Reading[]; quiet: number } {
    const present = new Map<string, Subject>();
    const readings: Reading[] = [];
    for (const table of tables) {
      const oldest = time - table.interval - SECOND / 2;
      const observed = this.observed.get(table.title)?.take(oldest);
      for (const series of table.series) {
        const key = keyOf(table, series);
        const subject = this.subjects.get(key);
        if (!subject || present.has(key)) continue;
        present.set(key, subject);
        if (!subject.hasTraffic && !subject.errors && !('port' in series.labels)) continue;
        readings.push({ ...this.read(table, series, subject, oldest), observed });
      }
    }
    this.subjects = present;
    return { readings, quiet: present.size - readings.length };
  }

  private read(table: Table, series: Series, subject: Subject, oldest: number): Reading {
    const { source, device, title, simulated } = table;
    const capacity = capacityOf(this.links.get(device));
    const [receive, transmit] = DIRECTIONS.map((direction): Flow => {
      const rate = subject.rates[direction].take(oldest);
      const measured = subject.shares[direction].take(oldest);
      // Drivers update their counters in steps, so a window can seem to hold more than the link carries.
      const derived = rate !== undefined && capacity > 0 ? Math.min(rate / capacity, 1) : undefined;
      const isMeasured = subject.shares[direction].peak !== undefined || this.observed.has(title);
      return { rate, utilization: isMeasured ? measured : derived, peakRate: subject.rates[direction].peak };
    });
    const { errors, reportedErrors } = subject;
    subject.reportedErrors = errors ?? 0;
    const newErrors = errors === undefined ? undefined : errors - reportedErrors;
    const lost = this.lost.has(`${source} ${device}`);
    return { source, device, title, subject: series.subject, simulated, lost, receive, transmit, newErrors, errors };
  }

  private addSeries(samples: Samples, series: Series, index: number): void {
    const { table } = samples;
    const { field, direction, key } = series;
    const subject = (): Subject => entryOf(this.subjects, keyOf(table, series), () => new Subject());
    const link = (): { speed?: number; width?: number } => entryOf(this.links, table.device, () => ({}));
    if (field.role === 'rate' && direction) subject().addRates(samples, index, direction);
    else if (field.role === 'utilization' && direction) subject().shares[direction].add(samples, index);
    else if (field.role === 'errors') subject().addErrors(samples, index, key);
    else if (field.name === OBSERVED_RATIO.name)
      entryOf(this.observed, table.title, () => new Mean()).add(samples, index);
    else if (field.name === LINK_FIELDS.speed.name) link().speed = samples.value(samples.count - 1, index);
    else if (field.name === LINK_FIELDS.width.name) link().width = samples.value(samples.count - 1, index);
  }
}
