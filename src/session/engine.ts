// V8's defaults suit a program that works hard for a short time. Node's own flags for these would come too late.

import { setFlagsFromString } from 'node:v8';
import type { Batch } from '../model/batch.js';

/** With fewer in a batch, compiling optimized code costs more than it saves for minutes. */
const MIN_VALUES_TO_OPTIMIZE = 20_000;

/** Sampling makes little garbage, but its start would grow the young generation to 32 MB for good. */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1 --no-parallel-scavenge');
}

/** Holds the optimizing compiler back until it is shown a large batch. */
export function optimizeOnlyUnderLoad(): { write(batch: Batch): void } {
  let isOptimizing = false;
  setFlagsFromString('--no-turbofan');
  return {
    write({ samples }) {
      if (isOptimizing) return;
      isOptimizing = samples.reduce((sum, { offsets }) => sum + offsets.length, 0) >= MIN_VALUES_TO_OPTIMIZE;
      if (isOptimizing) setFlagsFromString('--turbofan');
    },
  };
}
