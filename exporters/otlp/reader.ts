import { InstrumentType, MetricReader, type PushMetricExporter } from '@opentelemetry/sdk-metrics';
import type { Batch } from '../../src/model/batch.js';
import { now, SECOND } from '../../src/support/time.js';
import { LiveProducer } from './producer.js';

export type Exporter = PushMetricExporter & Required<Pick<PushMetricExporter, 'selectAggregationTemporality'>>;

/** By then every table has values. Waiting a whole interval would leave a wrong address unnoticed for a minute. */
const FIRST_EXPORT = 1.5 * SECOND;

/** Exports on an interval, one request at a time and with no queue, so a receiver that is down costs no memory. */
export class PushReader extends MetricReader {
  private readonly producer: LiveProducer;
  private due: number | undefined;
  private exporting: Promise<void> | undefined;

  /** `report` hears of each export: its error, or undefined if it was delivered. */
  constructor(
    private readonly exporter: Exporter,
    private readonly interval: number,
    private readonly report: (error: unknown) => void,
  ) {
    const producer = new LiveProducer(exporter.selectAggregationTemporality(InstrumentType.COUNTER));
    super({ metricProducers: [producer] });
    this.producer = producer;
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

  protected async onShutdown(): Promise<void> {
    await this.onForceFlush();
    await this.exporter.shutdown();
  }

  private async export(): Promise<void> {
    try {
      const { resourceMetrics } = await this.collect();
      await new Promise<void>((resolve, reject) => {
        this.exporter.export(resourceMetrics, ({ error }) => (error ? reject(error) : resolve()));
      });
      this.producer.delivered();
      this.report(undefined);
    } catch (error) {
      this.report(error);
    }
  }
}
