import { types } from 'node:util';
import type { Addon, Emit } from './addon.js';
import { isUint32, reportWrong, toArgb, toName, toOptions, toPayload, warnOnce } from './arguments.js';
import type { EventOptions } from './types.js';

/** Names such as `step ${n}` never repeat, so only this many are remembered. Later ones are passed as text. */
const MAX_NAMES = 4096;

/** The ranges and marks of one domain on one thread. */
export class Recorder {
  private readonly strings = new Map<string, number>();
  private readonly categories = new Map<string, number>();
  /** The names whose plain functions have returned a promise. */
  private readonly promising = new Set<string>();
  /** A serial number for each pushed range that is open, so that none is popped in place of another. */
  private readonly stack: number[] = [];
  private readonly started = new Set<bigint>();
  private pushes = 0;

  constructor(
    private readonly addon: Addon,
    private readonly domain: number,
  ) {}

  register(text: string): number {
    let handle = this.strings.get(text);
    if (handle === undefined) this.strings.set(text, (handle = this.addon.addString(this.domain, text)));
    return handle;
  }

  emit<Result>(call: Emit<Result>, name: string, options: EventOptions | undefined): Result {
    const text = toName(name);
    const message = this.strings.get(text) ?? (this.strings.size < MAX_NAMES ? this.register(text) : text);
    if (options === undefined) return call.call(this.addon, this.domain, message);
    const { color, category, payload } = toOptions(options);
    return call.call(this.addon, this.domain, message, toArgb(color), this.toCategory(category), toPayload(payload));
  }

  range<Result>(name: string, work: () => Result, options: EventOptions | undefined): Result {
    if (typeof work !== 'function') {
      reportWrong('The second argument of range() must be a function', work);
      return undefined as Result;
    }
    const isAsync = (work as { [Symbol.toStringTag]?: string })[Symbol.toStringTag] === 'AsyncFunction';
    return isAsync || this.promising.has(name) ? this.overlap(name, work, options) : this.nest(name, work, options);
  }

  push(name: string, options: EventOptions | undefined): number {
    this.emit(this.addon.push, name, options);
    this.stack.push(++this.pushes);
    return this.pushes;
  }

  pop(): void {
    // An extra pop would end a range that native code on this thread has pushed.
    if (this.stack.pop() === undefined) warnOnce('pop() was called with no pushed range open.');
    else this.addon.pop(this.domain);
  }

  /** Pops a range, if it is still open, and those inside it. */
  popThrough(serial: number): void {
    const depth = this.stack.lastIndexOf(serial);
    if (depth < 0) return;
    if (depth < this.stack.length - 1) {
      warnOnce('A range ended before one that was pushed inside it, so both end. Use start() for ranges that overlap.');
    }
    while (this.stack.length > depth) this.pop();
  }

  /** Returns the function that ends the range. */
  start(name: string, options: EventOptions | undefined): () => void {
    const id = this.emit(this.addon.start, name, options);
    this.started.add(id);
    return () => this.end(id);
  }

  endAll(): void {
    while (this.stack.length > 0) this.pop();
    for (const id of this.started) this.end(id);
  }

  private end(id: bigint): void {
    if (this.started.delete(id)) this.addon.end(this.domain, id);
  }

  private nest<Result>(name: string, work: () => Result, options: EventOptions | undefined): Result {
    const serial = this.push(name, options);
    let result: Result;
    try {
      result = work();
    } finally {
      this.popThrough(serial);
    }
    if (!isPromise(result)) return result;
    // A push cannot be taken back, so this once the wait is a second range.
    if (this.promising.size < MAX_NAMES) this.promising.add(name);
    return this.overlap(name, () => result, options);
  }

  private overlap<Result>(name: string, work: () => Result, options: EventOptions | undefined): Result {
    const end = this.start(name, options);
    let result: Result | undefined;
    try {
      result = work();
    } finally {
      if (!isPromise(result)) end();
    }
    if (!isPromise(result)) return result;
    // Handing back the same promise would hide a rejection that nobody handles. Some carry more, such as exec's child.
    return Object.assign(result.finally(end), Object.fromEntries(Object.entries(result))) as Result;
  }

  private toCategory(value: unknown): number | undefined {
    if (value === undefined || isUint32(value)) return value;
    if (typeof value !== 'string') {
      reportWrong('A category must be a string or a whole number of 32 bits', value);
      return undefined;
    }
    let id = this.categories.get(value);
    if (id === undefined) this.categories.set(value, (id = this.addon.addCategory(this.domain, toName(value))));
    return id;
  }
}

/** Other thenables are left alone, since calling `then` makes some of them, such as query builders, run. */
function isPromise(value: unknown): value is Promise<unknown> {
  return typeof value === 'object' && types.isPromise(value);
}
