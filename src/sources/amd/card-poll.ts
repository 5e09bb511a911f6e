import { join } from 'node:path';
import type { Series } from '../../model/table.js';
import { type FileResult, readFiles, textOf } from '../../native/read-files.js';
import type { DeviceReading, Poll } from '../../sampling/polled-feed.js';
import { now, SECOND } from '../../support/time.js';
import type { Probe } from './probes.js';
import { Snapshot } from './snapshot.js';

const POWER_STATE = 'power/runtime_status';
/** With these a driver says that it has no such value, not that the card is gone. */
const NO_VALUE = ['ENODATA', 'ENOTSUP', 'EINVAL'];

const saysAsleep = (state: FileResult): boolean => ['suspended', 'suspending'].includes(textOf(state) ?? '');

/** Reading this file does not wake a card, as most of the others do. */
export async function isAsleep(folder: string): Promise<boolean> {
  return saysAsleep((await readFiles([join(folder, POWER_STATE)]))[0]);
}

function problemOf(results: readonly FileResult[]): string | undefined {
  if (results.includes('EPERM')) return 'it is being reset or suspended';
  const errors = results.filter((result) => typeof result === 'string').filter((code) => !NO_VALUE.includes(code));
  if (errors.length === 0 || errors.length < results.length) return undefined;
  return errors[0] === 'ENOENT' ? 'it has been removed' : `none of its files can be read (${errors[0]})`;
}

export interface CardPlan extends Omit<DeviceReading, 'values'> {
  readonly folder: string;
  readonly interval: number;
  /** Called at first, and after each problem: a card that comes back has another hwmon folder. */
  readonly findProbes: () => Promise<Probe[]>;
}

/** Reads the files of one card at one pace. A series exists from its first value on. */
export class CardPoll implements Poll {
  readonly interval: number;
  private probes: Probe[] = [];
  private isPlanned = false;
  private lastAwake = -Infinity;
  private readonly offered = new Map<string, Series>();
  private last = { time: NaN, values: new Map<Series, number | undefined>() };

  constructor(private readonly plan: CardPlan) {
    this.interval = plan.interval;
  }

  async read(): Promise<DeviceReading[]> {
    const { folder, findProbes, ...table } = this.plan;
    if (!this.isPlanned) {
      const found = await findProbes();
      if (found.length > 0) this.probes = found;
    }
    const files = [...new Set(this.probes.flatMap((probe) => probe.files))];
    const results = await this.readAwake(files.map((file) => join(folder, file)));
    const problem = problemOf(results);
    this.isPlanned = problem === undefined;
    const snapshot = new Snapshot(new Map(results.map((result, index) => [files[index], result])));
    return [{ ...table, problem, values: this.valuesOf(snapshot) }];
  }

  /** Nothing while the card sleeps. It dozes off only after seconds without a read, so a recent state still holds. */
  private async readAwake(paths: readonly string[]): Promise<FileResult[]> {
    const { folder } = this.plan;
    if (now() - this.lastAwake > SECOND / 2 && (await isAsleep(folder))) return [];
    const results = await readFiles([...paths, join(folder, POWER_STATE)]);
    this.lastAwake = saysAsleep(results[paths.length]) ? -Infinity : now();
    return this.lastAwake > 0 ? results.slice(0, -1) : [];
  }

  private valuesOf(snapshot: Snapshot): Map<Series, number | undefined> {
    const time = now();
    const values = new Map<Series, number | undefined>([...this.offered.values()].map((series) => [series, undefined]));
    const keep = (series: Series): Series => {
      if (!this.offered.has(series.key)) this.offered.set(series.key, series);
      return this.offered.get(series.key) ?? series;
    };
    for (const { series, rate, value } of this.probes) {
      const reading = value(snapshot);
      if (Number.isNaN(reading)) continue;
      values.set(keep(series), reading);
      if (!rate) continue;
      const increase = reading - (this.last.values.get(keep(series)) ?? NaN);
      values.set(keep(rate), increase >= 0 ? (increase * SECOND) / (time - this.last.time) : undefined);
    }
    this.last = { time, values };
    return values;
  }
}
