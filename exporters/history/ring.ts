import { constants, lstatSync } from 'node:fs';
import { type FileHandle, open, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { encodeIncidents, type Incident, readIncidents } from '../../src/recording/history/incidents.js';
import {
  checkVersion,
  HISTORY_VERSION,
  incidentsName,
  listFolder,
  PARTIAL_FILE,
  type Segment,
  segmentName,
  VERSION_FILE,
} from '../../src/recording/history/layout.js';
import { NoBatches, Recording } from '../../src/recording/recording.js';
import { withPrefix } from '../../src/support/text.js';
import { Coverage } from './coverage.js';
import { type HistoryFolder, isDiskFull } from './folder.js';
import { removalOrder, type Stored } from './retention.js';

const { O_RDONLY, O_WRONLY, O_CREAT, O_EXCL, O_APPEND, O_NOFOLLOW } = constants;
const BLOCK = 4096;
const DIRECTORY_ENTRY = 128;
/** The folder itself, its lock and its version. */
const FIXED_BYTES = 3 * BLOCK;

/** What a file of this length takes on a usual disk. */
const onDisk = (length: number): number => Math.ceil(length / BLOCK) * BLOCK + DIRECTORY_ENTRY;

/** A segment, as the ring changes it. */
export interface Entry extends Omit<Stored, 'start' | 'end' | 'state'> {
  start: number;
  end: number;
  state: Segment['state'];
  name: string;
  bytes: number;
  incidents: readonly Incident[];
  /** The part of `bytes` that its file of incidents takes. */
  incidentBytes: number;
  /** On the monotonic clock, if it is of this run: the wall clock may have stepped since it was named. */
  readonly began?: number;
}

/** The files of a history, within its size. Room is made before each write, so the size holds at every moment. */
export class Ring {
  /** In order. */
  entries: Entry[] = [];
  bytes = FIXED_BYTES;
  /** The highest that `load` found, also among those that it removed. */
  lastRun = 0;
  private lastNumber = 0;

  constructor(
    readonly folder: HistoryFolder,
    private readonly size: number,
  ) {}

  /** Takes stock, and tidies what a killed writer has left. */
  async load(): Promise<void> {
    const { segments, withIncidents } = listFolder(this.folder.path);
    await rm(this.pathOf(PARTIAL_FILE), { force: true });
    for (const segment of segments) {
      const hasIncidents = withIncidents.delete(segment.number);
      const incidentBytes = hasIncidents ? await this.adopt(incidentsName(segment.number)) : 0;
      const incidents = (hasIncidents && readIncidents(this.folder.path, segment.number)) || [];
      const bytes = (await this.adopt(segment.name)) + incidentBytes;
      this.entries.push({ ...segment, incidents, incidentBytes, bytes });
      this.bytes += bytes;
      this.lastNumber = segment.number;
      this.lastRun = Math.max(this.lastRun, segment.run);
    }
    for (const number of withIncidents) await rm(this.pathOf(incidentsName(number)), { force: true });
    for (const entry of this.entries.filter(({ state }) => state === 'open')) await this.recover(entry);
    await this.makeRoom(0);
    if (checkVersion(this.folder.path)) await this.adopt(VERSION_FILE);
    else await this.replace(VERSION_FILE, Buffer.from(`${JSON.stringify({ format: HISTORY_VERSION })}\n`));
  }

  /** Begins an empty segment. */
  async add(run: number, start: number, began: number): Promise<[Entry, FileHandle]> {
    // Someone may have removed the oldest by hand.
    while (this.entries.length > 0 && !lstatSync(this.pathOf(this.entries[0].name), { throwIfNoEntry: false })) {
      await this.remove(this.entries[0]);
    }
    const segment = { number: this.lastNumber + 1, run, start, end: Infinity, state: 'open' } as const;
    const name = segmentName(segment);
    const file = await this.despiteFullDisk(() => this.create(name));
    const entry = { ...segment, name, began, bytes: 0, incidents: [], incidentBytes: 0 };
    this.entries.push(entry);
    this.lastNumber++;
    return [entry, file];
  }

  /** Has `write` bring a segment's file to this length. */
  async grow(entry: Entry, length: number, write: () => Promise<void>): Promise<void> {
    const bytes = onDisk(length) + entry.incidentBytes;
    if (bytes + FIXED_BYTES > this.size) {
      throw new Error(`a moment of this machine takes ${withPrefix(bytes, 'B')}, which is more than --history-size`);
    }
    await this.makeRoom(bytes - entry.bytes);
    await this.despiteFullDisk(write);
    this.resize(entry, bytes);
  }

  async storeIncidents(entry: Entry): Promise<void> {
    const content = encodeIncidents(entry.incidents);
    await this.makeRoom(onDisk(content.length));
    await this.replace(incidentsName(entry.number), content);
    this.resize(entry, entry.bytes - entry.incidentBytes + onDisk(content.length));
    entry.incidentBytes = onDisk(content.length);
  }

  /** Names an open segment for what it covers. Under its old name it would still be read, and later recovered. */
  async settle(entry: Entry, { start, end }: Coverage, state: 'closed' | 'cut'): Promise<void> {
    const name = segmentName({ ...entry, start, end, state });
    try {
      await this.despiteFullDisk(() => rename(this.pathOf(entry.name), this.pathOf(name)));
      entry.name = name;
    } finally {
      Object.assign(entry, { start, end, state });
    }
  }

  async remove(entry: Entry): Promise<void> {
    await rm(this.pathOf(entry.name), { force: true });
    if (entry.incidentBytes > 0) await rm(this.pathOf(incidentsName(entry.number)), { force: true });
    this.entries = this.entries.filter((each) => each !== entry);
    this.bytes -= entry.bytes;
  }

  private pathOf(name: string): string {
    return join(this.folder.path, name);
  }

  private resize(entry: Entry, bytes: number): void {
    this.bytes += bytes - entry.bytes;
    entry.bytes = bytes;
  }

  private async makeRoom(bytes: number): Promise<void> {
    if (this.bytes + bytes <= this.size) return;
    for (const entry of removalOrder(this.entries, this.size)) {
      await this.remove(entry);
      if (this.bytes + bytes <= this.size) return;
    }
  }

  /** While the disk is full, the history is as large as it can be, and the share of incidents is a share of that. */
  private async despiteFullDisk<Result>(attempt: () => Promise<Result>): Promise<Result> {
    let order: Iterator<Entry> | undefined;
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        const next = isDiskFull(error) && (order ??= removalOrder(this.entries, this.bytes)).next();
        if (!next || next.done) throw error;
        await this.remove(next.value);
      }
    }
  }

  private async create(name: string): Promise<FileHandle> {
    const file = await open(this.pathOf(name), O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0o600);
    this.folder.share(file.fd);
    return file;
  }

  private replace(name: string, content: Buffer): Promise<void> {
    return this.despiteFullDisk(async () => {
      const file = await this.create(PARTIAL_FILE);
      try {
        await file.writeFile(content).finally(() => file.close());
        await rename(this.pathOf(PARTIAL_FILE), this.pathOf(name));
      } catch (error) {
        await rm(this.pathOf(PARTIAL_FILE));
        throw error;
      }
    });
  }

  /** Gives a file of an earlier run to the present user and group. Returns what it takes. */
  private async adopt(name: string): Promise<number> {
    const stats = lstatSync(this.pathOf(name));
    if (!this.folder.isShared(stats)) {
      const file = await open(this.pathOf(name), O_RDONLY | O_NOFOLLOW).catch(() => undefined);
      if (file) this.folder.share(file.fd);
      await file?.close();
    }
    return onDisk(stats.size);
  }

  private async recover(entry: Entry): Promise<void> {
    const coverage = new Coverage(entry.start);
    try {
      for await (const batch of await Recording.open(this.pathOf(entry.name))) coverage.add(batch);
    } catch (error) {
      if (error instanceof NoBatches) return this.remove(entry);
      // Any other fault is for a reader to report.
    }
    await this.settle(entry, coverage, 'cut');
  }
}
