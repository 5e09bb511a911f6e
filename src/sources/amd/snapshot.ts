import { type FileResult, textOf } from '../../native/read-files.js';
import { decodeMetrics, type Metric, type Metrics } from './metrics-table.js';

export const TABLE_FILE = 'gpu_metrics';

/** Some files of a card, read in one go. Paths are relative to the card's folder. A value that is not there is NaN. */
export class Snapshot {
  private readonly metrics: Metrics = {};

  constructor(private readonly files: ReadonlyMap<string, FileResult>) {
    const table = files.get(TABLE_FILE) ?? 'ENOENT';
    const decoded = typeof table === 'string' ? table : decodeMetrics(table);
    if (typeof decoded !== 'string') this.metrics = decoded;
  }

  has(path: string): boolean {
    return Buffer.isBuffer(this.files.get(path));
  }

  text(path: string): string {
    return textOf(this.files.get(path) ?? 'ENOENT') ?? '';
  }

  /** A file that holds nothing but unsigned integers: the one at `word`. */
  integer(path: string, word = 0): number {
    const text = this.text(path);
    return /^\d+( \d+)*$/.test(text) ? Number(text.split(' ')[word]) : NaN;
  }

  metric(name: Metric, instance = 0): number {
    return this.metrics[name]?.[instance] ?? NaN;
  }

  instances(name: Metric): number {
    return this.metrics[name]?.length ?? 0;
  }
}
