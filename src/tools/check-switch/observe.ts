import { closeSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { addon, detached } from '../../native/addon.js';
import { Sampler } from '../../native/sampler.js';
import { entriesOf } from '../../pci/sysfs.js';
import { type Options, runDirOf } from '../../settings/options.js';
import { chipTitle } from '../../sources/h3p/chip.js';
import { slotCount, PART } from '../../sources/h3p/layout.js';
import type { OpenChip } from '../../sources/h3p/library.js';
import { ChipLock, explainHolder, lockHolder, openLockFile } from '../../sources/h3p/lock.js';
import { prepareRunDir } from '../../sources/h3p/run-dir.js';
import { Failure } from '../../support/errors.js';
import { listed } from '../../support/text.js';
import { MILLISECOND, now, SECOND } from '../../support/time.js';
import { ChipLog, type Period } from './chip-log.js';
import type { Phase } from './register-log.js';

/** Long beside a sweep, so that little of a transfer is an estimate, and far below the time in which counters wrap. */
const TICK = 50 * MILLISECOND;
/** Of reading without a Start. A silent temperature sensor takes 0.65 s of it. */
const READING_TIME = 1.2 * SECOND;
const AFTER_TRANSFER = SECOND / 2;
const PARTS: Record<Phase, number> = {
  reading: PART.link | PART.errors | PART.temperature,
  starting: PART.link | PART.errors | PART.bytes | PART.mix,
};

const pause = (time: number): Promise<void> => sleep(time / MILLISECOND);

/** The check must decide when a Start comes, so it cannot share a chip as the other commands do. */
function takeLock(chip: OpenChip, options: Options): ChipLock {
  const lock = new ChipLock(chip, options);
  if (lock.tryToTake()) return lock;
  const holder = lockHolder(chip, options);
  const advice = holder?.isStopped
    ? explainHolder(holder, options)
    : `${holder ? `process ${holder.pid}` : 'another process'} samples it, and the check needs it alone. Stop that for a moment`;
  throw new Failure(`${chipTitle(chip)}: ${advice}.`);
}

async function refuseOtherSamplers({ procfs, simulate }: Options): Promise<void> {
  if (simulate) return;
  const all = entriesOf(procfs).filter((name) => /^\d+$/.test(name));
  const found = await detached(addon().h3pUsers(all.map((pid) => join(procfs, pid, 'maps'))));
  const pids = all.filter((_, index) => found[index]);
  if (pids.length === 0) return;
  throw new Failure(`Process ${listed(pids)} has libh3ppci loaded, and may reset the counters. End it, and try again.`);
}

/**
 * Reads the chips without a Start, then samples them for `duration`, and on through the transfer if there is one.
 * The locks are kept until the process ends, as a thread that is stuck may still touch its chip.
 */
export async function observe(
  chips: readonly OpenChip[],
  options: Options,
  duration: number,
  announce: () => void,
  transfer?: () => Promise<void>,
): Promise<ChipLog[]> {
  prepareRunDir(runDirOf(options));
  for (const chip of chips) takeLock(chip, options);
  await refuseOtherSamplers(options);
  announce();
  const slotFiles = chips.map(() => (options.noRealtime ? -1 : openLockFile(join(runDirOf(options), 'realtime.lock'))));
  const logs = chips.map((chip) => new ChipLog(chip));
  const period: Period = { began: Infinity, ended: Infinity };

  async function sample(index: number, phase: Phase, until: Promise<unknown>): Promise<void> {
    const [{ library, handle, ports }, log] = [chips[index], logs[index]];
    if (log.isStuck) return;
    const ids = Int32Array.from(ports, ({ id }) => id);
    const { reader, select } = addon().h3pReader(library, handle, ids, slotFiles[index]);
    select(new Uint8Array(ports.length).fill(PARTS[phase]));
    const sampler = new Sampler(reader, slotCount(ports.length), TICK);
    const collect = (): void => log.add(sampler.drain(), phase, period);
    const timer = setInterval(collect, 200);
    await until.catch(() => undefined);
    clearInterval(timer);
    // A second try tells a thread that is stuck from one that waited for a processor.
    log.isStuck = !(await sampler.stop()) && !(await pause(SECOND).then(() => sampler.stop()));
    collect();
  }
  const sampleAll = (phase: Phase, until: Promise<unknown>): Promise<unknown> =>
    Promise.all([until, ...chips.map((_, index) => sample(index, phase, until))]);

  async function idleThenTransfer(): Promise<void> {
    await pause(duration);
    if (!transfer) return;
    period.began = now();
    await transfer();
    period.ended = now();
    await pause(AFTER_TRANSFER);
  }

  await sampleAll('reading', pause(READING_TIME));
  await sampleAll('starting', idleThenTransfer());
  for (const file of slotFiles) if (file >= 0) closeSync(file);
  await refuseOtherSamplers(options);
  return logs;
}
