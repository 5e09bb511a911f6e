import { addon, detached, type Handle } from '../../native/addon.js';
import type { NvmlQuery } from '../../native/nvml.js';
import { STATUS } from './status.js';

export interface Answer {
  readonly status: number;
  /** NaN unless the status is success. */
  readonly value: number;
}

/** Asks once, on a thread of its own. */
export async function ask(gpu: Handle<'gpu'>, queries: readonly NvmlQuery[]): Promise<Answer[]> {
  const { numbers } = await detached(addon().nvmlRead(gpu, queries));
  return rowsOf(numbers, 2).map(([status, value]) => ({ status, value: status === STATUS.success ? value : NaN }));
}

export function rowsOf(numbers: Float64Array, width: number): Float64Array[] {
  return Array.from({ length: numbers.length / width }, (_, row) => numbers.subarray(row * width, (row + 1) * width));
}
