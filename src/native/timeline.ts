import { loadAddon } from './load.js';

/** The interface of native/nvtx/timeline.cpp. Times are monotonic nanoseconds. Outside a profiler it does nothing. */
export interface Timeline {
  /** A time by which the profile had begun. nsys drops samples from before its beginning. */
  readonly recordingSince: number;
  /** "/" in the domain nests rows. Returns the group's number. */
  addGroup(domain: string, name: string, rows: readonly { name: string; unit: string; max?: number }[]): number;
  /**
   * Takes pairs of a group and its number of samples, and those samples end to end: a time each, and a value per row.
   * NaN becomes a gap. It overwrites `values`.
   */
  submit(groupsAndCounts: Uint32Array, times: Float64Array, values: Float64Array): void;
  mark(time: number, message: string): void;
}

export function loadTimeline(): Timeline {
  return loadAddon('timeline.node') as Timeline;
}
