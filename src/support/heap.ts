import { setFlagsFromString } from 'node:v8';

/**
 * For a process that samples, and so makes little garbage once it has started. V8 would grow its young generation to
 * 32 MB during that start, and wake other threads for each small collection. Node's own flags for this come too late.
 */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1 --no-parallel-scavenge');
}
