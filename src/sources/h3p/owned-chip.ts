import { addon } from '../../native/addon.js';
import type { Frames } from '../../native/frames.js';
import { Sampler } from '../../native/sampler.js';
import { firstSlotOf } from './layout.js';
import type { OpenChip } from './library.js';
import type { Demand } from './share/protocol.js';
import type { ShareServer } from './share/server.js';

const PUBLISH_MS = 100;

/** The sampler of a chip whose lock we hold. It reads what this process and its clients need, and no more. */
export class OwnedChip {
  private readonly sampler: Sampler;
  private readonly select: (parts: number) => void;
  private readonly shortestTick: number;
  private tick: number;
  private publisher: NodeJS.Timeout | undefined;

  constructor(
    chip: OpenChip,
    private readonly demand: Demand,
    minInterval: number,
    private readonly server: ShareServer,
    private readonly onFrames: (frames: Frames, tick: number) => void,
  ) {
    const { library, handle, ...description } = chip;
    const { reader, select } = addon().h3pReader(
      library,
      handle,
      Int32Array.from(chip.ports, ({ id }) => id),
    );
    this.select = select;
    this.tick = demand.tick;
    this.shortestTick = Math.min(minInterval, demand.tick);
    select(demand.parts);
    this.sampler = new Sampler(reader, firstSlotOf(chip.ports.length), this.tick, this.shortestTick);
    server.open({
      hello: { pid: process.pid, shortestTick: this.shortestTick, chip: description },
      beforeChange: () => this.collect(),
      afterChange: () => this.adapt(),
    });
  }

  collect(): void {
    const frames = this.sampler.drain();
    this.server.publish(frames, this.tick);
    this.onFrames(frames, this.tick);
  }

  /** False if the thread is stuck, and so may still touch the chip. */
  async stop(): Promise<boolean> {
    this.collect();
    const hasStopped = await this.sampler.stop();
    this.collect();
    clearInterval(this.publisher);
    return hasStopped;
  }

  private adapt(): void {
    const demands = [this.demand, ...this.server.demands];
    this.select(demands.reduce((all, { parts }) => all | parts, 0));
    this.tick = Math.max(Math.min(...demands.map(({ tick }) => tick)), this.shortestTick);
    this.sampler.setInterval(this.tick);
    // Clients must not depend on how often this process takes its own batches.
    clearInterval(this.publisher);
    if (demands.length > 1) this.publisher = setInterval(() => this.collect(), PUBLISH_MS).unref();
  }
}
