import type { Frames } from '../../native/frames.js';
import { PciNames } from '../../pci/pci-names.js';
import type { SourceOutput } from '../../sampling/source-output.js';
import { TickCounter } from '../../sampling/source-output.js';
import type { Feed } from '../../sampling/source.js';
import { tickFor } from '../../sampling/window-grid.js';
import { type Options, wants } from '../../settings/options.js';
import { formatDuration, MILLISECOND, now } from '../../support/time.js';
import { ChipDecoder } from './chip-decoder.js';
import { ChipOwnership, type OwnershipListener } from './chip-ownership.js';
import { type Chip, chipTitle } from './chip.js';
import { FIELDS } from './fields.js';
import { PART } from './layout.js';
import type { Demand, Hello } from './share/protocol.js';
import { SharingHealth } from './sharing-health.js';
import { UpstreamLink } from './upstream-link.js';

/** A Gen6 x16 link wraps the chip's counters in 136 ms. */
const MAX_TICK = 100 * MILLISECOND;

function demandOf(options: Options): Demand {
  return {
    tick: tickFor(options.interval, MAX_TICK),
    parts:
      (wants(options, FIELDS.utilization) ? PART.bytes : 0) |
      (wants(options, FIELDS.packets) ? PART.packets : 0) |
      (wants(options, FIELDS.errors) ? PART.errors : 0) |
      (wants(options, FIELDS.temperature) ? PART.temperature : 0),
  };
}

const layoutOf = ({ ports }: Chip): string => ports.map(({ id }) => id).join();

/** One chip's tables, whichever process samples it. */
export class ChipFeed implements Feed, OwnershipListener {
  private readonly ownership: ChipOwnership;
  private readonly upstreamLink: UpstreamLink;
  private decoder: ChipDecoder;
  private ticks: TickCounter;
  private sharing: SharingHealth | undefined;
  /** As the current sampler describes it, which decides the layout of frames. */
  private sampled: Chip;
  private wasHeldBack = false;

  constructor(
    private readonly chip: Chip,
    private readonly options: Options,
    private readonly output: SourceOutput,
    names: PciNames,
  ) {
    this.decoder = new ChipDecoder(chip, names, options, output);
    this.sampled = chip;
    this.ticks = new TickCounter(output.costs);
    this.upstreamLink = new UpstreamLink(options.sysfs, chip.address);
    this.ownership = new ChipOwnership(chip, demandOf(options), options, this);
    this.ownership.start();
  }

  collect(): void {
    const { ownership, decoder } = this;
    ownership.collect();
    if (decoder.upstream?.isLinkUnreadable) this.upstreamLink.lendTo(decoder.upstream);
    if (ownership.isOwner && ownership.server)
      (this.sharing ??= new SharingHealth(this.chip, ownership.server, this.output)).update();
  }

  checkStall(time: number): void {
    this.decoder.checkStall(time, MAX_TICK, this.ownership.silence);
  }

  async stop(): Promise<void> {
    await this.ownership.stop();
    this.decoder.flush();
  }

  begin(hello: Hello | undefined): void {
    const chip = hello?.chip ?? this.chip;
    const hasChanged = layoutOf(chip) !== layoutOf(this.sampled) || chip.simulated !== this.sampled.simulated;
    this.sampled = chip;
    this.ticks = new TickCounter(this.output.costs);
    if (hasChanged) {
      this.decoder.retire();
      this.decoder = new ChipDecoder(chip, new PciNames(), this.options, this.output);
    }
    if (hello && hello.shortestTick > this.options.interval && !this.wasHeldBack) {
      this.wasHeldBack = true;
      const limit = `every ${formatDuration(hello.shortestTick)}, not ${formatDuration(this.options.interval)}`;
      this.report('notice', `sampled ${limit}: that is the --min-interval of process ${hello.pid}, which shares it`);
    }
  }

  frames(frames: Frames, tick: number): void {
    this.ticks.record(frames);
    try {
      this.decoder.decode(frames, tick);
    } catch (error) {
      // Frames also come from a timer or a socket, where nobody would catch it.
      this.output.restart(error);
    }
  }

  ownerLeft(pid: number): void {
    this.decoder.flush();
    this.report('handover', `process ${pid} stopped sampling it, which leaves a gap until another takes over`);
  }

  private report(kind: 'notice' | 'handover', message: string): void {
    this.decoder.writer.report(kind, now(), `${chipTitle(this.chip)}: ${message}`);
  }
}

/** Starts all of the chips, or none. */
export function startChips(chips: readonly Chip[], options: Options, output: SourceOutput): Feed[] {
  const feeds: ChipFeed[] = [];
  const names = new PciNames();
  try {
    for (const chip of chips) feeds.push(new ChipFeed(chip, options, output, names));
  } catch (error) {
    for (const feed of feeds) void feed.stop();
    for (const writer of output.writers) writer.ended = true;
    throw error;
  }
  return feeds;
}
