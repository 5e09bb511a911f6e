import type { Batch } from '../model/batch.js';
import type { Samples } from '../model/samples.js';
import type { Sink } from '../model/sink.js';
import type { Direction, Series } from '../model/table.js';
import { HEALTH_FIELDS } from '../session/health-fields.js';
import { OBSERVED_RATIO } from '../model/observed.js';
import { SECOND } from '../support/time.js';

export interface TrafficSummary {
  bytes: number;
  /** For how long the rate was known. */
  seconds: number;
  peakRate: number;
}

export interface SubjectSummary extends Partial<Record<Direction, TrafficSummary>> {
  readonly title: string;
  readonly subject: string;
  peakUtilization?: number;
  newErrors?: number;
}

/** What a run amounted to. Plain data. */
export interface Summary {
  readonly subjects: readonly SubjectSummary[];
  /** By table title: the share of time for which a switch's counters ran. */
  readonly observed: Readonly<Record<string, number>>;
  readonly reads: number;
  readonly missedTicks: number;
  readonly droppedFrames: number;
  readonly droppedValues: number;
}

export function bytesOf({ receive, transmit }: SubjectSummary): number {
  return (receive?.bytes ?? 0) + (transmit?.bytes ?? 0);
}

/** Calls `visit` with each measured value of a series and its window's length in seconds. */
function eachValue(samples: Samples, index: number, visit: (value: number, seconds: number) => void): void {
  for (let window = 0; window < samples.count; window++) {
    const value = samples.value(window, index);
    if (value !== undefined) visit(value, (samples.end[window] - samples.start[window]) / SECOND);
  }
}

/** Adds up the traffic and errors of every port and device. */
export class SummarySink implements Sink {
  private readonly subjects = new Map<string, SubjectSummary>();
  private readonly observed = new Map<string, { seen: number; seconds: number }>();
  private readonly latest = new Map<string, { series: Series; value: number }>();

  write(batch: Batch): void {
    for (const samples of batch.samples)
      samples.table.series.forEach((series, index) => this.add(samples, series, index));
  }

  summary(): Summary {
    const latest = [...this.latest.values()];
    const sum = (cost: keyof typeof HEALTH_FIELDS): number =>
      latest.reduce(
        (total, { series, value }) => total + (series.field.name === HEALTH_FIELDS[cost].name ? value : 0),
        0,
      );
    const observed = [...this.observed].filter(([, { seconds }]) => seconds > 0);
    return {
      subjects: [...this.subjects.values()],
      observed: Object.fromEntries(observed.map(([title, { seen, seconds }]) => [title, seen / seconds])),
      reads: sum('reads'),
      missedTicks: sum('missedTicks'),
      droppedFrames: sum('droppedFrames'),
      droppedValues: sum('droppedValues'),
    };
  }

  private add(samples: Samples, series: Series, index: number): void {
    const { field, direction, key } = series;
    const { title, device } = samples.table;
    if (field.role === 'rate' && direction) {
      const traffic = (this.subjectOf(title, series)[direction] ??= { bytes: 0, seconds: 0, peakRate: 0 });
      eachValue(samples, index, (rate, seconds) => {
        traffic.bytes += rate * seconds;
        traffic.seconds += seconds;
        traffic.peakRate = Math.max(traffic.peakRate, rate);
      });
    } else if (field.role === 'utilization') {
      const subject = this.subjectOf(title, series);
      eachValue(samples, index, (value) => (subject.peakUtilization = Math.max(subject.peakUtilization ?? 0, value)));
    } else if (field.role === 'errors') {
      const subject = this.subjectOf(title, series);
      const last = this.latest.get(key) ?? { series, value: NaN };
      eachValue(samples, index, (total) => {
        subject.newErrors = (subject.newErrors ?? 0) + (total > last.value ? total - last.value : 0);
        last.value = total;
      });
      this.latest.set(key, last);
    } else if (field.name === OBSERVED_RATIO.name) {
      const time = this.observed.get(title) ?? { seen: 0, seconds: 0 };
      eachValue(samples, index, (ratio, seconds) => {
        time.seen += ratio * seconds;
        time.seconds += seconds;
      });
      this.observed.set(title, time);
    } else if (device === '' && field.kind === 'counter') {
      eachValue(samples, index, (value) => this.latest.set(key, { series, value }));
    }
  }

  private subjectOf(title: string, { subject }: Series): SubjectSummary {
    const summary = this.subjects.get(`${title}\n${subject}`) ?? { title, subject };
    this.subjects.set(`${title}\n${subject}`, summary);
    return summary;
  }
}
