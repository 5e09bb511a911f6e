import { setTimeout as sleep } from 'node:timers/promises';
import type { Frames } from '../../native/frames.js';
import type { Options } from '../../options/options.js';
import { messageOf } from '../../support/errors.js';
import { MILLISECOND, now, within } from '../../support/time.js';
import type { Chip } from './chip.js';
import type { OpenChip } from './library.js';
import { ChipLock } from './lock.js';
import { OwnedChip } from './owned-chip.js';
import { callOwners, type Greeting } from './share/connection.js';
import { listSockets, lockPath, newSocketPath } from './share/places.js';
import type { Demand, Hello } from './share/protocol.js';
import { ShareServer } from './share/server.js';

/** A tick, the owner's pause between messages, and some slack. */
const LAST_FRAMES_TIME = 400 * MILLISECOND;

export interface SupplyListener {
  /** Frames come from a new sampler from now on: our own, or that of the process that said `hello`. */
  begin(hello: Hello | undefined): void;
  frames(frames: Frames, tick: number): void;
  /** The process that sampled for us has gone. */
  ownerLeft(pid: number): void;
}

/** Gets one chip's frames: from our own sampler if we can take the lock, otherwise from whoever has it. */
export class ChipSupply {
  readonly server: ShareServer | undefined;
  /** Why no frames may be coming. */
  silence = 'a read has not returned';
  private readonly lock: ChipLock | undefined;
  private owned: OwnedChip | undefined;
  private owner: Greeting | undefined;
  private isStopping = false;
  private afterFrames: (() => void) | undefined;
  private lastEnd = 0;

  constructor(
    private readonly chip: Chip | OpenChip,
    private readonly demand: Demand,
    private readonly options: Options,
    private readonly listener: SupplyListener,
  ) {
    if ('library' in chip) {
      this.server = new ShareServer(newSocketPath(chip, options), options.groupId);
      try {
        this.lock = new ChipLock(lockPath(chip, options));
      } catch (error) {
        this.server.close();
        throw error;
      }
    }
  }

  get isOwner(): boolean {
    return this.owned !== undefined;
  }

  /** If the lock is free, sampling has begun when this returns. */
  start(): void {
    void this.follow();
  }

  collect(): void {
    this.owned?.collect();
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    if (this.owner) await this.leaveOwner(this.owner);
    // A stuck thread keeps the lock until the process ends. Otherwise it is free before the clients notice.
    if ((await this.owned?.stop()) !== false) this.lock?.close();
    this.server?.close();
  }

  private async follow(): Promise<void> {
    for (let failures = 0; !this.isStopping && !this.takeOver();) {
      try {
        failures = (await this.attach()) ? 0 : failures + 1;
      } catch (error) {
        this.silence = messageOf(error);
        failures += 5;
      }
      if (failures > 0) await sleep(Math.min(10 * failures, 250), undefined, { ref: false });
    }
  }

  private takeOver(): boolean {
    const { chip, server, options } = this;
    if (!('library' in chip) || !server || !this.lock?.tryToTake()) return false;
    this.silence = 'a read has not returned';
    this.listener.begin(undefined);
    this.owned = new OwnedChip(chip, this.demand, options.minInterval, server, (frames, tick) =>
      this.listener.frames(frames, tick),
    );
    // Calling on the sockets clears away those of dead processes.
    void (async () => {
      for (const { connection } of (await callOwners(listSockets(options, chip))).owners) connection.close();
    })().catch(() => undefined);
    return true;
  }

  /** Follows an owner for as long as it lasts. False if there is none. */
  private async attach(): Promise<boolean> {
    this.silence = 'no process samples it; waiting for one';
    const { owners, failure } = await callOwners(listSockets(this.options, this.chip));
    const owner = this.isStopping ? undefined : owners.shift();
    for (const { connection } of owners) connection.close();
    if (!owner && failure) throw failure;
    if (!owner) return false;

    const { connection, hello } = (this.owner = owner);
    this.silence = `process ${hello.pid}, which samples it, sends nothing`;
    this.listener.begin(hello);
    connection.subscribe(this.demand, (frames, tick) => {
      while (frames.next()) this.lastEnd = frames.end;
      this.listener.frames(frames, tick);
      this.afterFrames?.();
    });
    const fault = await connection.ended;
    this.owner = undefined;
    if (fault) throw fault;
    if (!this.isStopping) this.listener.ownerLeft(hello.pid);
    return true;
  }

  /** Waits for the frames up to this moment, which the owner has not sent yet. */
  private async leaveOwner({ connection }: Greeting): Promise<void> {
    const time = now();
    const caughtUp = new Promise<void>((resolve) => {
      this.afterFrames = () => {
        if (this.lastEnd >= time) resolve();
      };
    });
    await within(LAST_FRAMES_TIME, Promise.race([caughtUp, connection.ended]), undefined);
    connection.close();
  }
}
