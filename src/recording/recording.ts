import { type FileHandle, open } from 'node:fs/promises';
import type { Batch } from '../model/batch.js';
import { Failure, reasonOf } from '../support/errors.js';
import { listed } from '../support/text.js';
import { type ArrowMessage, decodeRows, decodeSchema, MessageReader } from './arrow-reader.js';
import { BatchDecoder } from './batch-decoder.js';
import { Damage, FORMAT_VERSION } from './format.js';
import type { Machine } from './machine.js';

function earliestTime(batches: readonly Batch[]): number {
  const times = batches.flatMap(({ time, samples, events }) => [
    time,
    ...samples.map(({ start }) => start[0]),
    ...events.map((event) => event.time),
  ]);
  return times.reduce((earliest, time) => Math.min(earliest, time));
}

/** A recording that is being read. Iterate over it once, for the batches that its sink was given. */
export class Recording implements AsyncIterable<Batch> {
  /** Where its time axis begins: nanoseconds on the monotonic clock of the machine that made it. */
  start = NaN;
  /** As of the start. */
  wallClockOffset = NaN;

  /** Settles when reading reaches its note, which may be some batches in, or else when the file is closed. */
  readonly machine: Promise<Machine | undefined>;
  private settleMachine: (machine: Machine | undefined) => void = () => undefined;
  private readonly messages: MessageReader;
  private readonly decoder = new BatchDecoder((machine) => this.settleMachine(machine));
  private ahead: Batch[] | undefined;
  private ending: string | undefined;

  private constructor(
    readonly path: string,
    private readonly file: FileHandle,
  ) {
    this.messages = new MessageReader(file);
    this.machine = new Promise((resolve) => (this.settleMachine = resolve));
  }

  /** Throws a Failure unless it is a recording with at least one whole batch. */
  static async open(path: string): Promise<Recording> {
    let recording: Recording | undefined;
    try {
      recording = new Recording(path, await open(path));
      await recording.checkSchema();
      const batches = (recording.ahead = await recording.read());
      if (!batches) throw new Failure(`${path} ends before its first samples. Record again.`);
      recording.start = earliestTime(batches);
      recording.wallClockOffset = batches[0].wallClockOffset;
      return recording;
    } catch (error) {
      await recording?.close();
      throw error instanceof Failure ? error : new Failure(`Cannot read ${path}: ${reasonOf(error)}.`);
    }
  }

  /** One line for the user, if some of it could not be read. */
  get notice(): string | undefined {
    const { passedOver } = this.decoder.tableReader;
    const unknown = passedOver.size > 0 && `Passed over what only a later Lanescope knows: ${listed(passedOver)}.`;
    return [this.ending, unknown].filter(Boolean).join(' ') || undefined;
  }

  async *[Symbol.asyncIterator](): AsyncIterator<Batch> {
    try {
      for (; this.ahead; this.ahead = await this.read()) yield* this.ahead;
    } finally {
      await this.close();
    }
  }

  /** Closes it and throws, unless it can be opened a second time. */
  async checkRereadable(): Promise<void> {
    if ((await this.file.stat()).isFile()) return;
    await this.close();
    throw new Failure(`${this.path} is a pipe, and this command reads its recording twice. Save it to a file first.`);
  }

  close(): Promise<void> {
    this.settleMachine(undefined);
    return this.file.close();
  }

  private async checkSchema(): Promise<void> {
    const { path, messages } = this;
    if (!(await messages.hasMore())) throw new Failure(`${path} is empty. Make a recording with "lanescope record".`);
    let schema;
    try {
      const message = await messages.next();
      if (typeof message === 'object') schema = decodeSchema(message);
    } catch (error) {
      if (!(error instanceof Damage)) throw error;
    }
    const version = Number(schema?.version);
    if (version > FORMAT_VERSION) {
      throw new Failure(
        `${path} is in format ${version}, and this Lanescope reads up to ${FORMAT_VERSION}. Upgrade Lanescope.`,
      );
    }
    if (version !== FORMAT_VERSION || !schema?.hasColumns) {
      throw new Failure(`${path} is not a Lanescope recording. Make one with "lanescope record".`);
    }
  }

  /** The next few batches. Undefined at the end. */
  private async read(): Promise<Batch[] | undefined> {
    const { path, messages } = this;
    for (;;) {
      const { position } = messages;
      let message: ArrowMessage | 'end' | 'cut';
      try {
        message = await messages.next();
        const batches = typeof message === 'object' ? this.decoder.decode(decodeRows(message)) : undefined;
        if (batches?.length) return batches;
      } catch (error) {
        if (!(error instanceof Damage)) throw new Failure(`Cannot read ${path}: ${reasonOf(error)}.`);
        const remedy = this.ahead ? `"head -c ${position}" keeps what is before that.` : 'Record again.';
        throw new Failure(`${path} is damaged after byte ${position}: ${error.message}. ${remedy}`);
      }
      if (typeof message === 'object') continue;
      if (message === 'cut') {
        this.ending = 'The recording is cut short, or still being written. It was read up to its last whole batch.';
      } else if (await messages.hasMore()) {
        this.ending = 'The file goes on after the end of the recording. That part was not read.';
      }
      return undefined;
    }
  }
}
