import type { Samples } from './samples.js';
import type { Table } from './table.js';

/** Something that happened at one moment. Later releases may add kinds. */
export interface FabricEvent {
  /** Nanoseconds on the monotonic clock. */
  readonly time: number;
  readonly kind: 'link-change' | 'error-burst' | 'xid' | 'lost' | 'restored' | 'handover' | 'notice';
  readonly source: string;
  /** Empty if it concerns the whole source. */
  readonly device: string;
  /** One line for people, complete by itself. */
  readonly message: string;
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
}
