import { type HrTime, ValueType } from '@opentelemetry/api';
import { emptyResource } from '@opentelemetry/resources';
import {
  AggregationTemporality,
  type CollectionResult,
  type DataPoint,
  DataPointType,
  type Histogram,
  type MetricData,
  type MetricProducer,
} from '@opentelemetry/sdk-metrics';
import type { Batch } from '../../src/model/batch.js';
import { packageVersion } from '../../src/support/package.js';
import { SECOND } from '../../src/support/time.js';
import { type Family, helpOf, LiveMetrics } from '../common/live-metrics.js';
import { type Point, UTILIZATION_BOUNDS } from '../common/point.js';
import { identify, type Identity } from './naming.js';

const POINT_TYPES = { counter: DataPointType.SUM, gauge: DataPointType.GAUGE, histogram: DataPointType.HISTOGRAM };

/** What a series' next data point counts from. */
interface Baseline {
  readonly time: number;
  readonly value: number;
  readonly counts?: readonly number[];
}

/**
 * Offers the live series to the SDK, whose own instruments would lose series past 2,000 and keep exporting dead ones.
 * Deltas count from the last collection that reached the receiver, so an outage loses nothing.
 */
export class LiveProducer implements MetricProducer {
  private readonly live = new LiveMetrics();
  private readonly scope = { name: 'lanescope', version: packageVersion() };
  private readonly identities = new WeakMap<Point, Identity>();
  private readonly baselines = new WeakMap<Point, Baseline>();
  private undelivered = new Map<Point, Baseline>();
  private time = NaN;
  private wallClockOffset = NaN;

  constructor(private readonly temporality: AggregationTemporality) {}

  write(batch: Batch): void {
    this.live.write(batch);
    this.time = batch.time;
    this.wallClockOffset = batch.wallClockOffset;
  }

  collect(): Promise<CollectionResult> {
    this.undelivered = new Map();
    const metrics = new Map<string, MetricData>();
    for (const family of this.live.families.values()) {
      for (const point of family.points.values()) {
        const identity = this.identities.get(point) ?? identify(point);
        this.identities.set(point, identity);
        const measurement = this.measure(family, point, identity);
        if (!measurement) continue;
        const metric = metrics.get(identity.name) ?? this.describe(family, identity);
        metrics.set(identity.name, metric);
        (metric.dataPoints as DataPoint<unknown>[]).push(measurement);
      }
    }
    const scopeMetrics = [{ scope: this.scope, metrics: [...metrics.values()] }];
    return Promise.resolve({ resourceMetrics: { resource: emptyResource(), scopeMetrics }, errors: [] });
  }

  /** The receiver has taken the latest collection. */
  delivered(): void {
    for (const [point, baseline] of this.undelivered) this.baselines.set(point, baseline);
    this.undelivered.clear();
  }

  /** The receiver has refused the latest collection for good, so its deltas must not come again. */
  refused(): void {
    if (this.temporality === AggregationTemporality.DELTA) this.delivered();
  }

  private describe(family: Family, { name, unit, convention }: Identity): MetricData {
    const isUpDown = convention?.isUpDown === true;
    return {
      descriptor: { name, unit, description: convention?.description ?? helpOf(family), valueType: ValueType.DOUBLE },
      dataPointType: isUpDown ? DataPointType.SUM : POINT_TYPES[family.type],
      aggregationTemporality: isUpDown ? AggregationTemporality.CUMULATIVE : this.temporality,
      isMonotonic: !isUpDown,
      dataPoints: [],
    };
  }

  private measure({ field, type }: Family, point: Point, { attributes }: Identity): DataPoint<unknown> | undefined {
    const { value, counts } = point;
    if (value === undefined) return undefined;
    const time = field.kind === 'info' ? this.time : point.time;
    const from = type === 'gauge' ? { time: point.firstTime || time, value: 0 } : this.baselineOf(point, value);
    if (!from) return undefined;
    const startTime = this.onWallClock(from.time);
    const endTime = this.onWallClock(time);
    if (!counts) return { attributes, startTime, endTime, value: value - from.value };
    const added = counts.map((count, bucket) => count - (from.counts?.[bucket] ?? 0));
    const histogram: Histogram = {
      buckets: { boundaries: [...UTILIZATION_BOUNDS], counts: added },
      count: added.reduce((sum, count) => sum + count),
      sum: value - from.value,
    };
    return { attributes, startTime, endTime, value: histogram };
  }

  /** Undefined for a delta over no time. */
  private baselineOf(point: Point, value: number): Baseline | undefined {
    const { time, counts, firstTime, firstValue } = point;
    if (this.temporality === AggregationTemporality.DELTA) {
      const baseline = this.baselines.get(point) ?? { time: firstTime, value: firstValue };
      if (time <= baseline.time) return undefined;
      this.undelivered.set(point, { time, value, counts: counts && [...counts] });
      return baseline;
    }
    // A counter that ran before we did has an unknown start, which OTLP writes as a first point of no duration.
    const baseline = this.baselines.get(point) ?? { time: firstValue === 0 ? firstTime : time, value: 0 };
    if (!this.baselines.has(point)) this.undelivered.set(point, baseline);
    return baseline;
  }

  private onWallClock(time: number): HrTime {
    const nanoseconds = time + this.wallClockOffset;
    const fraction = nanoseconds % SECOND;
    return [Math.round((nanoseconds - fraction) / SECOND), fraction];
  }
}
