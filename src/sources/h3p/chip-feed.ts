import type { Frames } from '../../native/frames.js';
import { type Options, wants } from '../../options/options.js';
import type { Outlet } from '../../session/outlet.js';
import type { Feed } from '../../session/source.js';
import { TickLedger } from '../../session/tick-ledger.js';
import { tickFor } from '../../session/window-grid.js';
import { formatDuration, MILLISECOND, now } from '../../support/time.js';
import { PciNames } from '../../topology/pci-names.js';
import { ChipDecoder } from './chip-decoder.js';
import { ChipSupply, type SupplyListener } from './chip-supply.js';
import { type Chip, chipTitle } from './chip.js';
import { FIELDS } from './fields.js';
import { PART } from './layout.js';
import type { Demand, Hello } from './share/protocol.js';
import { SharingHealth } from './sharing-health.js';
import { UpstreamLink } from './upstream-link.js';

/** A Gen6 x16 link wraps the chip's counters in 136 ms. */
const LONGEST_TICK = 100 * MILLISECOND;

function demandOf(options: Options): Demand {
  return {
    tick: tickFor(options.interval, LONGEST_TICK),
    parts:
      (wants(options, FIELDS.utilization) ? PART.bytes : 0) |
      (wants(options, FIELDS.packets) ? PART.packets : 0) |
      (wants(options, FIELDS.errors) ? PART.errors : 0) |
      (wants(options, FIELDS.temperature) ? PART.temperature : 0),
  };
}

const layoutOf = ({ ports }: Chip): string => ports.map(({ id }) => id).join();

/** One chip's tables, whichever process samples it. */
export class ChipFeed implements Feed, SupplyListener {
  private readonly supply: ChipSupply;
  private readonly upstreamLink: UpstreamLink;
  private decoder: ChipDecoder | undefined;
  private ledger: TickLedger;
  private sharing: SharingHealth | undefined;
  /** As the current sampler describes it, which decides the layout of frames. */
  private sampled: Chip;
  private wasHeldBack = false;

  /** Starts sampling. Nothing is decoded until `describe` has been called. */
  constructor(
    private readonly chip: Chip,
    private readonly options: Options,
    private readonly outlet: Outlet,
  ) {
    this.sampled = chip;
    this.ledger = new TickLedger(outlet.costs);
    this.upstreamLink = new UpstreamLink(options.sysfs, chip.address);
    this.supply = new ChipSupply(chip, demandOf(options), options, this);
    this.supply.start();
  }

  /** Creates its tables. Apart from the constructor, so that no chip's first sample waits for names. */
  describe(names: PciNames): void {
    this.decoder = new ChipDecoder(this.sampled, names, this.options, this.outlet);
  }

  collect(): void {
    const { supply, decoder } = this;
    supply.collect();
    if (decoder?.upstream?.isLinkUnreadable) this.upstreamLink.lendTo(decoder.upstream);
    if (supply.isOwner && supply.server)
      (this.sharing ??= new SharingHealth(this.chip, supply.server, this.outlet)).update();
  }

  checkStall(time: number): void {
    this.decoder?.checkStall(time, LONGEST_TICK, this.supply.silence);
  }

  async stop(): Promise<void> {
    await this.supply.stop();
    this.decoder?.flush();
  }

  begin(hello: Hello | undefined): void {
    const chip = hello?.chip ?? this.chip;
    const hasChanged = layoutOf(chip) !== layoutOf(this.sampled) || chip.simulated !== this.sampled.simulated;
    this.sampled = chip;
    this.ledger = new TickLedger(this.outlet.costs);
    if (hasChanged && this.decoder) {
      this.decoder.retire();
      this.describe(new PciNames());
    }
    if (hello && hello.shortestTick > this.options.interval && !this.wasHeldBack) {
      this.wasHeldBack = true;
      const limit = `every ${formatDuration(hello.shortestTick)}, not ${formatDuration(this.options.interval)}`;
      this.report('notice', `sampled ${limit}: that is the --min-interval of process ${hello.pid}, which shares it`);
    }
  }

  frames(frames: Frames, tick: number): void {
    this.ledger.record(frames);
    this.decoder?.decode(frames, tick);
  }

  ownerLeft(pid: number): void {
    this.decoder?.flush();
    this.report('handover', `process ${pid} stopped sampling it, which leaves a gap until another takes over`);
  }

  private report(kind: 'notice' | 'handover', message: string): void {
    this.decoder?.track.report(kind, now(), `${chipTitle(this.chip)}: ${message}`);
  }
}

/** Starts all of the chips, or none. */
export function startChips(chips: readonly Chip[], options: Options, outlet: Outlet): Feed[] {
  const feeds: ChipFeed[] = [];
  try {
    for (const chip of chips) feeds.push(new ChipFeed(chip, options, outlet));
  } catch (error) {
    for (const feed of feeds) void feed.stop();
    throw error;
  }
  const names = new PciNames();
  for (const feed of feeds) feed.describe(names);
  return feeds;
}
