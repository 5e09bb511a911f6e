import type { Range } from './range.js';
import type { Samples } from './samples.js';
import type { Labels, Table } from './table.js';

/** The kinds of event, each with its usual severity. */
export const SEVERITIES = {
  'link-change': 'warning',
  'error-burst': 'warning',
  xid: 'error',
  lost: 'error',
  restored: 'info',
  handover: 'info',
  notice: 'warning',
} as const;

/** Something that happened at one moment. Later releases may add kinds. */
export interface FabricEvent {
  /** Nanoseconds on the monotonic clock. */
  readonly time: number;
  readonly kind: keyof typeof SEVERITIES;
  /** Always set by Lanescope, as are `labels`. */
  readonly severity?: 'info' | 'warning' | 'error';
  /** What it concerns within the device, named as in that device's series: a `port`, or an XID's `code`. */
  readonly labels?: Labels;
  readonly source: string;
  /** Empty if it concerns the whole source. */
  readonly device: string;
  /** One line for people, complete by itself. */
  readonly message: string;
}

/** The labels of a `lost` event whose device gave no wrong answer, only none. */
export const SILENCE = { cause: 'silence' } as const;

/** An event with its kind's usual severity and no labels, unless it has others. */
export function defineEvent(event: FabricEvent): Required<FabricEvent> {
  return { ...event, severity: event.severity ?? SEVERITIES[event.kind], labels: event.labels ?? {} };
}

/** All that was measured since the previous batch. Sinks share it: they may keep it, and must not change it. */
export interface Batch {
  /** When it was put together: nanoseconds on the monotonic clock. */
  readonly time: number;
  /** Add this to a monotonic time for nanoseconds since 1970. */
  readonly wallClockOffset: number;
  /** The tables that exist now. One that has left this list is over, though its last samples may be in this batch. */
  readonly tables: readonly Table[];
  readonly samples: readonly Samples[];
  readonly events: readonly FabricEvent[];
  /** Absent unless an application's ranges are captured. In no particular order. */
  readonly ranges?: readonly Range[];
  /** How many more there were since the previous batch, past the limits of capturing. */
  readonly droppedRanges?: number;
}
