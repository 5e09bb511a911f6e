import type { Batch } from '../model/batch.js';
import { encodeRows, encodeSchema, END_OF_STREAM } from './arrow-writer.js';
import { BatchEncoder, noteRow } from './batch-encoder.js';
import { REPEAT_OPENING, type Row } from './format.js';
import { GzipStream, type Store } from './gzip-stream.js';
import type { Machine } from './machine.js';

/** The bytes of one recording. After a piece that could not be stored, the later ones do not depend on it. */
export class RecordingEncoder {
  /** How many measured values have been stored. */
  values = 0;
  private room = Buffer.alloc(0);
  private readonly batches = new BatchEncoder();
  private readonly gzip: GzipStream | undefined;
  private hasSchema = false;
  private hasMachine = false;
  /** What the previous message described, once more, so that damage to it costs no later samples. */
  private repeats: Row[] = [];

  constructor(
    private readonly store: Store,
    isCompressed: boolean,
    /** Whether `store` is done with its bytes when it settles, so that each message can be made in the same memory. */
    private readonly reusesBytes = false,
  ) {
    if (isCompressed) this.gzip = new GzipStream();
  }

  /** One Arrow message, if there is anything new. The first call adds the schema. */
  async add(batches: readonly Batch[], machine?: Machine): Promise<void> {
    try {
      const rows = batches.flatMap((batch) => this.batches.encode(batch));
      if (machine && !this.hasMachine) rows.push({ ...noteRow({ type: 'machine', ...machine }), describes: true });
      const message = rows.length > 0 && encodeRows([...this.repeats, ...rows], (length) => this.roomFor(length));
      await this.put(message ? [message.bytes] : [], false);
      if (message) this.values += message.values;
      this.hasMachine ||= machine !== undefined;
      // In compressed data, nothing can be read past damage anyway.
      if (rows.length === 0 || this.gzip) return;
      this.repeats = rows.flatMap((row) => (row.describes ? { ...row, note: `${REPEAT_OPENING}${row.note}}` } : []));
    } catch (error) {
      this.batches.forget();
      throw error;
    }
  }

  /** Without the end mark, readers say that the recording is cut short. */
  end(): Promise<void> {
    return this.put([END_OF_STREAM], true);
  }

  /** Frees the compressor. */
  close(): void {
    this.gzip?.close();
  }

  private roomFor(length: number): Buffer {
    if (!this.reusesBytes) return Buffer.alloc(length);
    if (length > this.room.length) this.room = Buffer.alloc(Math.ceil(length * 1.1));
    return this.room.fill(0, 0, length).subarray(0, length);
  }

  private async put(messages: Buffer[], isLast: boolean): Promise<void> {
    if (!this.hasSchema) messages.unshift(encodeSchema());
    if (messages.length === 0) return;
    const bytes = messages.length === 1 ? messages[0] : Buffer.concat(messages);
    await (this.gzip ? this.gzip.add(bytes, this.store, isLast) : this.store(bytes));
    this.hasSchema = true;
  }
}
