import { MetricReader, type ResourceMetrics } from '@opentelemetry/sdk-metrics';
import type { Batch } from '../../src/model/batch.js';
import { now, SECOND } from '../../src/support/time.js';
import { LiveProducer } from './producer.js';
import { type Outcome, outcomeOfError } from './replies.js';
import type { Settings } from './settings.js';

/** By then every table has values. Waiting a whole interval would leave a wrong address unnoticed for a minute. */
const FIRST_EXPORT = 1.5 * SECOND;
/** One mistaken reply must not silence a machine for good. */
export const MAX_PAUSE = 3600 * SECOND;

/** Exports on an interval, one request at a time and with no queue, so a receiver that is down costs no memory. */
export class PushReader extends MetricReader {
  private readonly producer: LiveProducer;
  private readonly interval: number;
  private due: number | undefined;
  private exporting: Promise<void> | undefined;
  /** The reply that asked for a pause. It stands for each export that falls due before the pause ends. */
  private throttled: { readonly outcome: Outcome; readonly until: number } | undefined;

  constructor(
    { interval, temporality }: Settings,
    private readonly send: (metrics: ResourceMetrics) => Promise<Outcome>,
    private readonly report: (outcome: Outcome) => void,
  ) {
    const producer = new LiveProducer(temporality);
    super({ metricProducers: [producer] });
    this.producer = producer;
    this.interval = interval;
  }

  /** An export goes with the first batch from this time on. */
  get nextExport(): number {
    return this.due ?? 0;
  }

  write(batch: Batch): void {
    this.producer.write(batch);
    const time = now();
    this.due ??= time + Math.min(FIRST_EXPORT, this.interval);
    if (time < this.due || this.exporting) return;
    this.due += this.interval * (Math.floor((time - this.due) / this.interval) + 1);
    this.exporting = this.export().finally(() => (this.exporting = undefined));
  }

  protected async onForceFlush(): Promise<void> {
    await this.exporting;
    if (this.due !== undefined) await this.export();
  }

  protected onShutdown(): Promise<void> {
    return this.onForceFlush();
  }

  private async export(): Promise<void> {
    if (this.throttled && now() < this.throttled.until) {
      this.report(this.throttled.outcome);
      return;
    }
    const outcome = await this.collect()
      .then(({ resourceMetrics }) => this.send(resourceMetrics))
      .catch(outcomeOfError);
    if (outcome.fate === 'refused') this.producer.refused();
    else if (outcome.fate !== 'undelivered') this.producer.delivered();
    if (outcome.pause) this.throttled = { outcome, until: now() + Math.min(outcome.pause, MAX_PAUSE) };
    this.report(outcome);
  }
}
