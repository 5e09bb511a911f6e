// V8's defaults suit a program that works hard for a short time. Node's own flags for these would come too late.

import { setFlagsFromString } from 'node:v8';
import type { Batch } from '../model/batch.js';
import { now, SECOND } from '../support/time.js';

/** With fewer values in any such span, compiling optimized code costs more than it saves for minutes. */
const MIN_VALUES_TO_OPTIMIZE = 30_000;
const SPAN = 2 * SECOND;

/** Sampling makes little garbage, but its start would grow the young generation to 32 MB for good, and the old one fourfold. */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1 --no-parallel-scavenge --heap-growing-percent=30');
}

/** Holds the optimizing compiler back until the batches that it is shown bring much work. */
export function optimizeOnlyUnderLoad(): { write(batch: Batch): void } {
  let [since, values, isOptimizing] = [now(), 0, false];
  setFlagsFromString('--no-turbofan');
  return {
    write({ time, samples }) {
      if (isOptimizing) return;
      if (time - since > SPAN) [since, values] = [time, 0];
      for (const { offsets } of samples) values += offsets.length;
      isOptimizing = values >= MIN_VALUES_TO_OPTIMIZE;
      if (isOptimizing) setFlagsFromString('--turbofan');
    },
  };
}
