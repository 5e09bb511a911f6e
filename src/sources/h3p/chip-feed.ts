import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { addon } from '../../native/addon.js';
import { Sampler } from '../../native/sampler.js';
import { type Options, wants } from '../../options/options.js';
import type { Outlet } from '../../session/outlet.js';
import type { Feed } from '../../session/source.js';
import { TickLedger } from '../../session/tick-ledger.js';
import { tickFor } from '../../session/window-grid.js';
import { Failure } from '../../support/errors.js';
import { MILLISECOND } from '../../support/time.js';
import type { PciNames } from '../../topology/pci-names.js';
import { ChipDecoder } from './chip-decoder.js';
import { chipId, chipTitle } from './chip.js';
import { FIELDS } from './fields.js';
import { firstSlotOf, PART } from './layout.js';
import type { OpenChip } from './library.js';
import { tryLock } from './lock.js';
import { prepareRunDir, runDirOf } from './run-dir.js';

/** A Gen6 x16 link wraps the chip's counters in 136 ms. */
const LONGEST_TICK = 100 * MILLISECOND;

export function lockChip(chip: OpenChip, options: Options): () => void {
  prepareRunDir(runDirOf(options));
  const path = join(runDirOf(options), `${chipId(chip)}.lock`);
  const unlock = tryLock(path);
  if (unlock) return unlock;
  throw new Failure(
    `${chipTitle(chip)} is being sampled by process ${readFileSync(path, 'utf8').trim()}. Stop that first.`,
  );
}

export class ChipFeed implements Feed {
  private readonly tick: number;
  private readonly sampler: Sampler;
  private readonly decoder: ChipDecoder;
  private readonly ledger: TickLedger;

  constructor(
    chip: OpenChip,
    private readonly unlock: () => void,
    names: PciNames,
    options: Options,
    outlet: Outlet,
  ) {
    const { reader, select } = addon().h3pReader(
      chip.library,
      chip.handle,
      Int32Array.from(chip.ports, ({ id }) => id),
    );
    select(
      (wants(options, FIELDS.utilization) ? PART.bytes : 0) |
        (wants(options, FIELDS.packets) ? PART.packets : 0) |
        (wants(options, FIELDS.errors) ? PART.errors : 0) |
        (wants(options, FIELDS.temperature) ? PART.temperature : 0),
    );
    this.tick = tickFor(options.interval, LONGEST_TICK);
    this.sampler = new Sampler(reader, firstSlotOf(chip.ports.length), this.tick);
    this.decoder = new ChipDecoder(chip, names, options, outlet);
    this.ledger = new TickLedger(outlet.costs);
  }

  collect(): void {
    const frames = this.sampler.drain();
    this.ledger.record(frames);
    this.decoder.decode(frames, this.tick);
  }

  checkStall(time: number): void {
    this.decoder.checkStall(time, this.tick);
  }

  async stop(): Promise<void> {
    this.collect();
    if (await this.sampler.stop()) this.unlock();
    this.collect();
    this.decoder.flush();
  }
}
