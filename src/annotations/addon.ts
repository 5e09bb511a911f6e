import { loadAddon } from '../native/load.js';
import { messageOf } from '../support/errors.js';
import { warnOnce } from './arguments.js';
import type { ResourceKind } from './types.js';

/** `message` is a text, or what `addString` gave for one. */
export type Emit<Result> = (
  domain: number,
  message: number | string,
  color?: number,
  category?: number,
  payload?: number | bigint,
) => Result;

/** The interface of native/nvtx/annotations.cpp. Domain 0 is NVTX's default one. */
export interface Addon {
  readonly attached: boolean;
  addDomain(name: string): number;
  addString(domain: number, text: string): number;
  addCategory(domain: number, name: string): number;
  addCounter(domain: number, row: { name: string; unit: string; min?: number; max?: number }): number;
  readonly mark: Emit<void>;
  readonly push: Emit<void>;
  pop(domain: number): void;
  readonly start: Emit<bigint>;
  end(domain: number, range: bigint): void;
  /** NaN becomes a gap. */
  sample(domain: number, counter: number, value: number): void;
  nameThread(name: string): void;
  nameResource(kind: ResourceKind, id: bigint, name: string): void;
}

/** Undefined unless a profiler is listening. */
export function attach(): Addon | undefined {
  try {
    const addon = loadAddon('annotations.node') as Addon;
    return addon.attached ? addon : undefined;
  } catch (error) {
    if (process.env.NVTX_INJECTION64_PATH) warnOnce(`No annotations are recorded. ${messageOf(error)}`);
    return undefined;
  }
}
