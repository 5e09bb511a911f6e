// The interface of native/binding. It trusts its arguments.

import { SECOND, within } from '../support/time.js';
import { loadAddon } from './load.js';
import type { NvmlAddon } from './nvml.js';

/** A native object that JavaScript only passes back. A reader's handle is used up by the sampler it is given to. */
export interface Handle<Kind extends string> {
  readonly kind: Kind;
}

export interface NativeSampler {
  queued(): number;
  /** Fills the first `bytes` of `buffer`, and returns the number of frames moved. */
  drainInto(buffer: ArrayBuffer, bytes: number): number;
  setInterval(interval: number): void;
  /** Whether the thread has finished, after blocking for at most `wait`. */
  stop(wait: number): boolean;
}

export interface FilePlan {
  readonly path: string;
  /** Which of its blank-separated integers to read. Each takes the next slot of the frame. */
  readonly words: readonly number[];
  /** Worth it only for a file that is read many times a second. */
  readonly keepOpen: boolean;
}

export interface ScannedPort {
  readonly id: number;
  readonly upstream: boolean;
  readonly maxGeneration: number;
  readonly maxWidth: number;
  readonly attached?: { readonly address: string; readonly vendorId: number; readonly deviceId: number };
}

export interface ScannedChip {
  readonly index: number;
  readonly handle: number;
  readonly usable: boolean;
  readonly model: string;
  readonly serial: string;
  readonly domain: number;
  readonly bus: number;
  readonly device: number;
  readonly function: number;
  readonly ports: readonly ScannedPort[];
}

export interface H3pScan {
  readonly library: Handle<'h3p'>;
  readonly version: string;
  readonly simulated: boolean;
  readonly chips: readonly ScannedChip[];
}

/** native/ranges/reader.h. */
export interface RangeReader {
  readonly descriptor: number;
  take(): Float64Array;
  name(number: number): { name: string; domain: string };
  /** A running total. */
  dropped(): number;
}

interface Addon extends NvmlAddon {
  Sampler: new (reader: Handle<'reader'>, interval: number, capacity: number) => NativeSampler;
  fileReader(plans: readonly FilePlan[]): Handle<'reader'>;
  readFiles(paths: readonly string[]): Promise<{ bytes: Buffer; sizes: Int32Array }>;
  /** An exclusive flock, held until the descriptor is closed or the process ends. */
  tryLock(descriptor: number): boolean;
  unlock(descriptor: number): void;
  /** For each maps file of a process: 1 if it has the vendor's library but not this addon. */
  h3pUsers(paths: readonly string[]): Promise<Uint8Array>;
  openRanges(): RangeReader;
  /** Call as root, so that switch sweeps can have real-time priority after root is dropped. */
  keepRealtimeLimit(): void;
  /** The script and the state file are used only if the library is the simulator. */
  h3pScan(library: string, script: string, statePath: string): Promise<H3pScan>;
  h3pReader(
    library: Handle<'h3p'>,
    chip: number,
    ports: Int32Array,
    /** As native/sampler/realtime.h has it. */
    slotFile: number,
  ): { reader: Handle<'reader'>; select: (partsByPort: Uint8Array) => void };
}

let loaded: Addon | undefined;

export function addon(): Addon {
  return (loaded ??= loadAddon('sampler.node') as Addon);
}

/** Wrap each promise of the addon in this. It keeps the process alive for the call, but not for one that has hung. */
export function detached<T>(call: Promise<T>): Promise<T> {
  within(15 * SECOND, call, undefined).catch(() => undefined);
  return call;
}
