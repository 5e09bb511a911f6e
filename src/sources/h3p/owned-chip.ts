import { addon } from '../../native/addon.js';
import type { Frames } from '../../native/frames.js';
import { Sampler } from '../../native/sampler.js';
import { MILLISECOND } from '../../support/time.js';
import { CHIP_SLOT, PART, slotCount } from './layout.js';
import type { OpenChip } from './library.js';
import type { Demand } from './share/protocol.js';
import type { ShareServer } from './share/server.js';

const PUBLISH_MS = 100;
const SWEEPS_KEPT = 100;

/** A Gen6 x16 link wraps the chip's counters in 136 ms. */
export const MAX_TICK = 100 * MILLISECOND;

/** The shortest tick that is worth its cost: its two sweeps then take two fifths of a core. */
export const affordableTick = (sweep: number): number =>
  Math.min(Math.round((5 * sweep) / MILLISECOND) * MILLISECOND, MAX_TICK);

/** The temperature belongs to no port. */
const partsOf = (port: number, demands: readonly Demand[]): number =>
  demands.reduce(
    (all, { parts, ports }) => all | (ports?.includes(port) === false ? parts & PART.temperature : parts),
    0,
  );

/** The sampler of a chip whose lock we hold. It reads what this process and its clients need, and no more. */
export class OwnedChip {
  private readonly sampler: Sampler;
  private readonly select: (demands: readonly Demand[]) => void;
  private readonly shortestTick: number;
  private tick: number;
  private sweep = 0;
  private sweeps = 0;
  private readonly recentSweeps = new Float64Array(SWEEPS_KEPT);
  private publisher: NodeJS.Timeout | undefined;

  constructor(
    chip: OpenChip,
    private readonly demand: Demand,
    minInterval: number,
    slotFile: number,
    private readonly server: ShareServer,
    private readonly onFrames: (frames: Frames, tick: number) => void,
  ) {
    const { library, handle, index, address, model, serial, simulated, ports } = chip;
    const { reader, select } = addon().h3pReader(
      library,
      handle,
      Int32Array.from(chip.ports, ({ id }) => id),
      slotFile,
    );
    this.select = (demands) => select(Uint8Array.from(chip.ports, ({ id }) => partsOf(id, demands)));
    this.tick = demand.tick;
    this.shortestTick = Math.min(minInterval, demand.tick);
    this.select([demand]);
    this.sampler = new Sampler(reader, slotCount(chip.ports.length), this.tick, this.shortestTick);
    server.open({
      hello: {
        pid: process.pid,
        shortestTick: this.shortestTick,
        chip: { index, address, model, serial, simulated, ports },
      },
      beforeChange: () => this.collect(),
      afterChange: () => this.adapt(),
    });
  }

  collect(): void {
    const frames = this.sampler.drain(this.server.demands.length > 0);
    this.server.publish(frames, this.tick);
    this.onFrames(frames, this.tick);
    // Without priority, sweeps last longer than they compute, and longer ticks then make their totals surer.
    while (frames.next()) {
      if (frames.has(CHIP_SLOT.sweep))
        this.recentSweeps[this.sweeps++ % SWEEPS_KEPT] =
          frames.integer(CHIP_SLOT.sweep) + frames.integer(CHIP_SLOT.heldUp);
    }
    const length = Math.min(this.sweeps, SWEEPS_KEPT);
    const sweep = length < 3 ? 0 : this.recentSweeps.slice(0, length).sort()[length >> 1];
    if (Math.abs(sweep - this.sweep) <= this.sweep / 5) return;
    this.sweep = sweep;
    this.retime();
  }

  /** False if the thread is stuck, and so may still touch the chip. */
  async stop(keepsLastFrames = true): Promise<boolean> {
    clearInterval(this.publisher);
    if (keepsLastFrames) this.collect();
    const hasStopped = await this.sampler.stop();
    if (keepsLastFrames) this.collect();
    clearInterval(this.publisher);
    return hasStopped;
  }

  private retime(): void {
    const ticks = [this.demand, ...this.server.demands].map(({ tick, isFlexible }) =>
      Math.max(tick, isFlexible ? affordableTick(this.sweep) : 0),
    );
    const tick = Math.max(Math.min(...ticks), this.shortestTick);
    if (tick !== this.tick) this.sampler.setInterval((this.tick = tick));
  }

  private adapt(): void {
    const demands = [this.demand, ...this.server.demands];
    this.select(demands);
    this.retime();
    // Clients must not depend on how often this process takes its own batches.
    clearInterval(this.publisher);
    if (demands.length > 1) this.publisher = setInterval(() => this.collect(), PUBLISH_MS).unref();
  }
}
