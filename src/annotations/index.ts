// `lanescope/nvtx`: ranges, marks and counters of a Node program. It must load none of the CLI or the sampler.

import { attach } from './addon.js';
import { reportWrong, toName } from './arguments.js';
import { createDomain } from './domain.js';
import { IDLE } from './idle.js';
import type { Domain, ResourceKind } from './types.js';

export type { ColorName, Counter, CounterOptions, Domain, EventOptions, Range, ResourceKind } from './types.js';

const RESOURCE_KINDS: readonly unknown[] = ['device', 'context', 'stream'] satisfies ResourceKind[];

const addon = attach();
const domains = new Map<string, Domain>();
const standard = addon ? createDomain(addon, 0) : IDLE;

/** Whether a profiler is listening. Use it to skip work that only an annotation needs. */
export const enabled: boolean = addon !== undefined;

/** Marks this instant. */
export const mark = standard.mark;
/** Calls `work` inside a range that lasts until it returns or throws, or until the promise it returns settles. */
export const range = standard.range;
/** Opens a range nested in this thread's open ones. It must not span an `await`: use `start` for that. */
export const push = standard.push;
/** Ends the innermost pushed range. */
export const pop = standard.pop;
/** Opens a range that may overlap others. */
export const start = standard.start;
/** A row of the program's own values. The same name gives the same counter. */
export const counter = standard.counter;
/** Gives the profiler this text now, so that events pass only a handle to it. Returns the text. */
export const registerString = standard.registerString;

/** The same calls, on rows of their own. A name means the same domain in every thread. */
export function domain(name: string): Domain {
  if (!addon) return IDLE;
  const text = toName(name);
  let found = domains.get(text);
  if (!found) domains.set(text, (found = createDomain(addon, addon.addDomain(text))));
  return found;
}

/** Names the calling thread. */
export function nameThread(name: string): void {
  addon?.nameThread(toName(name));
}

/** Names a CUDA device by its ordinal, or a context or stream by the handle that a CUDA binding gives for it. */
export function nameResource(kind: ResourceKind, id: number | bigint, name: string): void {
  if (!addon) return;
  const handle: unknown = Number.isSafeInteger(id) ? BigInt(id) : id;
  if (!RESOURCE_KINDS.includes(kind)) reportWrong(`A resource must be one of ${RESOURCE_KINDS.join(', ')}`, kind);
  else if (typeof handle === 'bigint' && BigInt.asUintN(64, handle) === handle) {
    addon.nameResource(kind, handle, toName(name));
  } else reportWrong("A resource's id must be a whole number of 64 bits", id);
}
