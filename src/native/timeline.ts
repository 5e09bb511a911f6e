import { detached } from './addon.js';
import { loadAddon } from './load.js';

/** The interface of native/nvtx/timeline.cpp. Times are monotonic nanoseconds. Outside a profiler it does nothing. */
export interface Timeline {
  /** A time by which the profile had begun. nsys drops samples and marks from before its beginning. */
  readonly recordingSince: number;
  /** "/" in the domain nests rows. Returns the group's number. */
  addGroup(
    domain: string,
    name: string,
    rows: readonly { name: string; unit: string; max?: number }[],
    schemaName: string,
  ): number;
  /**
   * Takes pairs of a group and its number of samples, and those samples end to end: a time each, and a value per row.
   * NaN becomes a gap. It overwrites `values`.
   */
  submit(groupsAndCounts: Uint32Array, times: Float64Array, values: Float64Array): void;
  /** By default, in the row of Lanescope's events. */
  mark(time: number, message: string, domain?: string): void;
  range(start: number, end: number, name: string, domain: string): void;
  /** Text that is not shown, for whoever reads an export. */
  note(domain: string, text: string): void;
}

type TimelineAddon = Omit<Timeline, 'recordingSince'> & { attach(): Promise<number>; isProfiled(): boolean };

const ignore = (): void => undefined;
/** The addon keeps every name and message for good, as NVTX wants. With no profiler to read them, that is a leak. */
const UNPROFILED = { addGroup: () => 0, submit: ignore, mark: ignore, range: ignore, note: ignore };

let attached: Promise<Timeline> | undefined;

/** Throws, with the remedy, if the NVTX parts were left out of the build. */
export function loadTimeline(): TimelineAddon {
  return loadAddon('timeline.node') as TimelineAddon;
}

/** In a plugin, it settles once the profile has begun. That takes seconds if the profile is already over. */
export function attachTimeline(): Promise<Timeline> {
  const addon = loadTimeline();
  return (attached ??= detached(addon.attach()).then((recordingSince) =>
    Object.assign(addon.isProfiled() ? addon : UNPROFILED, { recordingSince }),
  ));
}
