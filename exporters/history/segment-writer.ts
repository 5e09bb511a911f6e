import type { Batch } from '../../src/model/batch.js';
import { AppendFile } from '../../src/recording/append-file.js';
import { MINUTE } from '../../src/recording/dates.js';
import type { Machine } from '../../src/recording/machine.js';
import { RecordingEncoder } from '../../src/recording/recording-encoder.js';
import { earliestTime } from '../../src/recording/recording.js';
import { SECOND } from '../../src/support/time.js';
import { Coverage } from './coverage.js';
import type { IncidentLog } from './incident-log.js';
import type { Entry, Ring } from './ring.js';

/** Short, so that little is read in vain for a span; long enough that describing the tables anew costs little. */
const SEGMENT_TIME = MINUTE;
/** A reader holds one in memory. */
const MAX_SEGMENT_BYTES = 8e6;
/** A small history has shorter segments, and a very large one longer. */
const MIN_SEGMENTS = 20;
const MAX_SEGMENTS = 20_000;
const MAX_CLOCK_STEP = SECOND;

/** Whether the wall clock has stepped between the two. */
export const isClockStep = (before: Batch, after: Batch): boolean =>
  Math.abs(after.wallClockOffset - before.wallClockOffset) >= MAX_CLOCK_STEP;

/** The open segment. It is compressed as it is written, so there is no later step for a kill to interrupt. */
export class SegmentWriter {
  private readonly encoder: RecordingEncoder;
  /** Of its first write, which describes every table. */
  private opening: { readonly bytes: number; readonly time: number } | undefined;
  private time = NaN;
  private hasUnstoredCounts = false;

  private constructor(
    private readonly ring: Ring,
    private readonly entry: Entry,
    private readonly file: AppendFile,
    private readonly coverage: Coverage,
    /** Has its wall clock. */
    readonly first: Batch,
  ) {
    this.encoder = new RecordingEncoder(
      (bytes) => ring.grow(entry, file.size + bytes.length, () => file.append(bytes)),
      true,
    );
  }

  static async open(ring: Ring, run: number, batches: readonly Batch[]): Promise<SegmentWriter> {
    const coverage = batches.reduce((sum, batch) => sum.add(batch), new Coverage());
    const began = earliestTime(batches, { withEvents: false });
    const [entry, file] = await ring.add(run, coverage.start, began);
    return new SegmentWriter(ring, entry, new AppendFile(file), coverage, batches[batches.length - 1]);
  }

  /** Nanoseconds since its first write. */
  get age(): number {
    return this.time - (this.opening?.time ?? NaN);
  }

  get isTorn(): boolean {
    return this.file.isTorn;
  }

  /** Bytes of disk a second, once it is due. */
  get wholeRate(): number {
    return (this.entry.bytes * SECOND) / Math.max(this.time - (this.entry.began ?? NaN), 1);
  }

  /** Before that: what it is on course for, in a history of this size. */
  rate(size: number): number {
    const opening = this.opening?.bytes ?? NaN;
    const steady = (this.file.size - opening) / this.age;
    const wanted = Math.max(SEGMENT_TIME, (size / MAX_SEGMENTS - opening) / steady);
    const length = Math.min(wanted, Math.max((this.maxBytes(size) - opening) / steady, SECOND));
    return (steady + opening / length) * SECOND;
  }

  isDue(size: number): boolean {
    const bytes = this.file.size;
    return bytes >= this.maxBytes(size) || (this.age >= SEGMENT_TIME && bytes >= size / MAX_SEGMENTS);
  }

  async add(batches: readonly Batch[], machine: Machine | undefined, log: IncidentLog): Promise<void> {
    const { entry } = this;
    await this.encoder.add(batches, machine);
    for (const batch of batches) this.coverage.add(batch);
    this.time = batches.at(-1)?.time ?? this.time;
    this.opening ??= { bytes: this.file.size, time: this.time };

    const before = entry.incidents;
    entry.incidents = log.add(before, batches);
    this.hasUnstoredCounts ||= entry.incidents !== before;
    // A new subject is stored at once. The counts of repeats can wait.
    if (entry.incidents.length > before.length) await this.storeIncidents();
  }

  async close(log: IncidentLog): Promise<void> {
    const { ring, entry, encoder, file } = this;
    const isEnded =
      file.size > 0 &&
      (await encoder.end().then(
        () => true,
        () => false,
      ));
    encoder.close();
    await file.close();
    if (file.size === 0) return ring.remove(entry);
    log.remember(entry.incidents);
    if (this.hasUnstoredCounts) await this.storeIncidents();
    await ring.settle(entry, this.coverage, isEnded ? 'closed' : 'cut');
  }

  /** Where the tables take much of a small history's segment, it may be larger, so as to hold some samples too. */
  private maxBytes(size: number): number {
    const roomy = Math.min(2 * (this.opening?.bytes ?? 0), size / 4);
    return Math.max(Math.min(size / MIN_SEGMENTS, MAX_SEGMENT_BYTES), roomy);
  }

  /** If it fails, the events are in the segment all the same, and it is tried again at its close. */
  private async storeIncidents(): Promise<void> {
    this.hasUnstoredCounts = await this.ring.storeIncidents(this.entry).then(
      () => false,
      () => true,
    );
  }
}
