import type { Handle } from '../native/addon.js';
import { Sampler } from '../native/sampler.js';
import type { Outlet } from './outlet.js';
import { type DevicePlan, SlotDecoder } from './slot-decoder.js';
import type { Feed } from './source.js';
import { TickLedger } from './tick-ledger.js';
import { tickFor } from './window-grid.js';

/** What one native thread reads, and what its slots mean. */
export interface ReadPlan {
  readonly reader: Handle<'reader'>;
  readonly slotCount: number;
  readonly interval: number;
  /** For counters that wrap quickly: read at least this often, and add up for longer intervals. */
  readonly longestTick?: number;
  readonly devices: readonly DevicePlan[];
}

export class NativeFeed implements Feed {
  private readonly tick: number;
  private readonly sampler: Sampler;
  private readonly decoders: readonly SlotDecoder[];
  private readonly ledger: TickLedger;

  constructor({ reader, slotCount, interval, longestTick = interval, devices }: ReadPlan, outlet: Outlet) {
    this.tick = tickFor(interval, longestTick);
    this.sampler = new Sampler(reader, slotCount, this.tick);
    this.decoders = devices.map((device) => new SlotDecoder(device, interval, outlet));
    this.ledger = new TickLedger(outlet.costs);
  }

  collect(last = false): void {
    const frames = this.sampler.drain();
    this.ledger.record(frames);
    for (const decoder of this.decoders) decoder.decode(frames, this.tick, last);
  }

  checkStall(time: number): void {
    for (const { track } of this.decoders) track.checkStall(time, this.tick);
  }

  async stop(): Promise<void> {
    this.collect();
    await this.sampler.stop();
    this.collect(true);
  }

  /** After `stop`: its tables leave the session, because others replace them. */
  retire(): void {
    for (const { track } of this.decoders) track.ended = true;
  }
}
