import { constants, type FileHandle, open } from 'node:fs/promises';
import type { Batch, FabricEvent } from '../../src/model/batch.js';
import { HEALTH_SOURCE } from '../../src/model/health.js';
import type { Samples } from '../../src/model/samples.js';
import type { Sink, SinkContext } from '../../src/model/sink.js';
import { encodeRows, encodeSchema, END_OF_STREAM } from '../../src/recording/arrow-writer.js';
import { BatchEncoder, noteRow } from '../../src/recording/batch-encoder.js';
import type { Machine } from '../../src/recording/machine.js';
import { codeOf, Failure, reasonOf } from '../../src/support/errors.js';
import { MILLISECOND, within } from '../../src/support/time.js';

// Three batches share one Arrow header, which saves space. A sample then waits 200 ms for its batch and at most
// 500 ms here, so a killed process loses under a second.
const GROUP_SPAN = 350 * MILLISECOND;
const MAX_WAIT = 500 * MILLISECOND;
const MAX_WAITING_VALUES = 250_000;
const VALUES_PER_RANGE = 5;

export interface FileSinkOptions extends Pick<SinkContext, 'log' | 'countFailure'> {
  readonly overwrite?: boolean;
  /** Stored with the next batches once it is known, so that samples never wait for it. */
  readonly machine?: Promise<Machine | undefined>;
}

/** Splits a very large batch between its tables, because a reader holds a whole Arrow message in memory. */
function inParts(batch: Batch): Batch[] {
  const parts: Samples[][] = [[]];
  let values = 0;
  for (const samples of batch.samples) {
    if (values >= MAX_WAITING_VALUES) {
      parts.push([]);
      values = 0;
    }
    parts[parts.length - 1].push(samples);
    values += samples.offsets.length;
  }
  if (parts.length === 1) return [batch];
  // A table that ends with this batch must last until its samples have come.
  const tables = [...new Set([...batch.tables, ...batch.samples.map(({ table }) => table)])];
  return parts.map((samples, index) => ({
    ...batch,
    samples,
    ...(index < parts.length - 1 && { tables, events: [], ranges: undefined, droppedRanges: undefined }),
  }));
}

/** Appends batches to a recording. The file holds whole Arrow messages, also after a write has failed. */
export class FileSink implements Sink {
  /** Bytes in the file. */
  size = 0;
  /** Whether a write has failed at any time. */
  hasLostData = false;
  private readonly encoder = new BatchEncoder();
  private waiting: Batch[] = [];
  private waitingValues = 0;
  private timer: NodeJS.Timeout | undefined;
  private writing = Promise.resolve();
  private unstoredMachine: Machine | undefined;
  private readonly machineKnown: Promise<unknown>;
  /** Set from a write that failed until one succeeds, which stores it. */
  private outage: FabricEvent | undefined;
  /** The file ends in part of a message, so nothing more can follow. */
  private isTorn = false;

  private constructor(
    private readonly path: string,
    private readonly file: FileHandle,
    private readonly options: FileSinkOptions,
  ) {
    this.machineKnown = Promise.resolve(options.machine).then((machine) => (this.unstoredMachine = machine));
  }

  static async open(path: string, options: FileSinkOptions): Promise<FileSink> {
    const { O_WRONLY, O_CREAT, O_APPEND, O_TRUNC, O_EXCL } = constants;
    let file: FileHandle | undefined;
    try {
      file = await open(path, O_WRONLY | O_CREAT | O_APPEND | (options.overwrite ? O_TRUNC : O_EXCL));
      const sink = new FileSink(path, file, options);
      await sink.append(encodeSchema());
      return sink;
    } catch (error) {
      await file?.close();
      const reason = codeOf(error) === 'EEXIST' ? 'it exists' : reasonOf(error);
      throw new Failure(`Cannot record to ${path}: ${reason}. Choose another path.`);
    }
  }

  async write(batch: Batch): Promise<void> {
    for (const part of inParts(batch)) await this.add(part);
  }

  async close(): Promise<void> {
    await this.flush();
    await within(MAX_WAIT, this.machineKnown, undefined);
    await this.flush();
    try {
      // Without the end mark, readers say that the recording is cut short.
      if (!this.outage) await this.append(END_OF_STREAM);
    } finally {
      await this.file.close();
    }
  }

  private async add(batch: Batch): Promise<void> {
    this.waiting.push(batch);
    for (const { offsets } of batch.samples) this.waitingValues += offsets.length;
    this.waitingValues += (batch.ranges?.length ?? 0) * VALUES_PER_RANGE;
    if (batch.time - this.waiting[0].time >= GROUP_SPAN || this.waitingValues >= MAX_WAITING_VALUES) await this.flush();
    else this.timer ??= setTimeout(() => void this.flush(), MAX_WAIT / MILLISECOND);
  }

  /** Never rejects. */
  private flush(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    const batches = this.waiting;
    this.waiting = [];
    this.waitingValues = 0;
    return (this.writing = this.writing.then(() => this.store(batches)));
  }

  private async store(batches: readonly Batch[]): Promise<void> {
    const { outage, options, unstoredMachine: machine } = this;
    try {
      const rows = batches.flatMap((batch, index) =>
        this.encoder.encode(outage && index === 0 ? { ...batch, events: [outage, ...batch.events] } : batch),
      );
      if (machine) rows.push(noteRow({ type: 'machine', ...machine }));
      if (rows.length === 0) return;
      await this.append(encodeRows(rows));
      if (machine) this.unstoredMachine = undefined;
      if (!outage || batches.length === 0) return;
      this.outage = undefined;
      options.log(`Recording to ${this.path} again.`);
    } catch (error) {
      this.fail(reasonOf(error), batches.at(0)?.time);
    }
  }

  private fail(reason: string, time: number | undefined): void {
    this.encoder.forget();
    this.options.countFailure();
    if (this.outage || time === undefined) return;
    this.hasLostData = true;
    const message = `The recording lacks samples from here, because a write failed: ${reason}`;
    this.outage = { time, kind: 'notice', severity: 'error', source: HEALTH_SOURCE, device: '', message };
    this.options.log(`Cannot write to ${this.path}: ${reason}. It keeps what it has, and goes on if room is made.`);
  }

  private async append(bytes: Uint8Array): Promise<void> {
    if (this.isTorn) throw new Error('it cannot be cut back to its last whole batch');
    try {
      await this.file.writeFile(bytes);
      this.size += bytes.length;
    } catch (error) {
      await this.file.truncate(this.size).catch(() => (this.isTorn = true));
      throw error;
    }
  }
}
