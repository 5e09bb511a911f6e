import {
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readFileSync,
  type Stats,
  statSync,
  writeSync,
} from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { addon } from '../../src/native/addon.js';
import { isoDate, wallClock } from '../../src/recording/dates.js';
import { checkVersion, listFolder, LOCK_FILE } from '../../src/recording/history/layout.js';
import { type Account, groupNameOf } from '../../src/support/accounts.js';
import { codeOf, Failure } from '../../src/support/errors.js';

const { O_RDONLY, O_RDWR, O_CREAT, O_DIRECTORY, O_NOFOLLOW } = constants;
const FILE_MODE = 0o640;
const FOLDER_MODE = 0o750;
/** New files get the folder's group, also from a user who is not in it. */
const SET_GROUP = 0o2000;

export const isDiskFull = (error: unknown): boolean => ['ENOSPC', 'EDQUOT'].includes(codeOf(error) ?? '');

export interface Owners {
  /** Who writes: by now, or once root is dropped. */
  readonly writer: Pick<Account, 'userId' | 'groupId'>;
  /** The group that may read. */
  readonly readers: number;
}

function canWrite({ uid, gid, mode }: Stats, { userId, groupId }: Owners['writer']): boolean {
  return userId === 0 || (mode & (uid === userId ? 0o200 : gid === groupId ? 0o020 : 0o002)) !== 0;
}

/** A history's folder, with the sole right to write to it. The kernel takes that back when the process ends. */
export class HistoryFolder {
  /** Reaches the folder whatever is above it, which a process that has dropped root may no longer enter. */
  readonly path: string;
  private lock: number | undefined;

  private constructor(
    private readonly descriptor: number,
    private readonly owners: Owners,
  ) {
    this.path = `/proc/self/fd/${descriptor}`;
  }

  /** Creates it if need be. Changes nothing if another process has it, or a later release. */
  static claim(name: string, owners: Owners): HistoryFolder {
    mkdirSync(dirname(name), { recursive: true, mode: 0o755 });
    mkdirSync(name, { recursive: true, mode: 0o700 });
    const folder = new HistoryFolder(openSync(name, O_RDONLY | O_DIRECTORY), owners);
    try {
      checkVersion(folder.path, name);
      folder.takeLock(name);
      folder.handOver(name);
      return folder;
    } catch (error) {
      folder.close();
      throw error;
    }
  }

  /** False once someone has removed the folder or its lock, so that a second server could come. */
  get isHeld(): boolean {
    const present = statSync(join(this.path, LOCK_FILE), { throwIfNoEntry: false });
    return this.lock !== undefined && present?.ino === fstatSync(this.lock).ino;
  }

  isShared({ uid, gid, mode }: Stats): boolean {
    return uid === this.owners.writer.userId && gid === this.owners.readers && (mode & 0o7777) === FILE_MODE;
  }

  /** Opens a file of ours to the readers. It stays private if it cannot be given to their group. */
  share(descriptor: number): void {
    // With another name, it may be a file that is not ours.
    if (fstatSync(descriptor).nlink !== 1) return;
    try {
      fchownSync(descriptor, this.owners.writer.userId, this.owners.readers);
      fchmodSync(descriptor, FILE_MODE);
    } catch (error) {
      if (codeOf(error) !== 'EPERM') throw error;
    }
  }

  close(): void {
    if (this.lock !== undefined) closeSync(this.lock);
    closeSync(this.descriptor);
  }

  private takeLock(name: string): void {
    const lock = (this.lock = openSync(join(this.path, LOCK_FILE), O_RDWR | O_CREAT | O_NOFOLLOW, 0o600));
    if (!addon().tryLock(lock)) {
      const holder = readFileSync(lock, 'utf8').slice(0, 200).trim() || 'a process that has just started';
      throw new Failure(
        `Another Lanescope keeps its history in ${name}: ${holder}. Stop it, or choose another --history.`,
      );
    }
    if (fstatSync(lock).nlink !== 1) throw new Failure(`${join(name, LOCK_FILE)} has another name too. Remove it.`);
    fchownSync(lock, this.owners.writer.userId, -1);
    try {
      ftruncateSync(
        lock,
        writeSync(lock, `process ${process.pid} on ${hostname()}, since ${isoDate(wallClock())}\n`, 0),
      );
    } catch (error) {
      if (!isDiskFull(error)) throw error;
    }
  }

  /** A folder that holds other files as well is not ours to change. There, each file of ours is closed by its own mode. */
  private handOver(name: string): void {
    const { descriptor, owners } = this;
    const { writer, readers } = owners;
    const stats = fstatSync(descriptor);
    const mayChange = [0, stats.uid].includes(process.geteuid?.() ?? 0);
    if (!mayChange || listFolder(this.path).foreign.some((each) => each !== 'lost+found')) {
      if (canWrite(stats, writer)) return;
      throw new Failure(
        `${name} holds other files, and user ${writer.userId} cannot write to it. Give --history a folder of its own.`,
      );
    }
    try {
      fchownSync(descriptor, writer.userId, readers);
    } catch (error) {
      if (codeOf(error) !== 'EPERM') throw error;
      throw new Failure(`Cannot give ${name} to group ${groupNameOf(readers)}. Choose a --group that you are in.`);
    }
    fchmodSync(descriptor, FOLDER_MODE | (readers === writer.groupId ? 0 : SET_GROUP));
  }
}
