export type ColorName = 'red' | 'orange' | 'yellow' | 'green' | 'cyan' | 'blue' | 'purple' | 'magenta' | 'gray';

export interface EventOptions {
  /** A name, `'#rgb'`, `'#rrggbb'`, `0xRRGGBB` or `0xAARRGGBB`. */
  readonly color?: ColorName | `#${string}` | number;
  /** A name, or the number of a category that native code has named. */
  readonly category?: string | number;
  /** Recorded as a 64-bit integer if it is whole, and as a double otherwise. */
  readonly payload?: number | bigint;
}

export interface Range extends Disposable {
  /** Does nothing if the range has ended. */
  readonly end: () => void;
}

export interface CounterOptions {
  readonly unit?: string;
  /** The bottom of the axis. Default: 0. */
  readonly min?: number;
  /** The top of the axis. Default: the largest value. */
  readonly max?: number;
}

export interface Counter {
  /** The value from now until the next call. `undefined` and numbers that are not finite draw a gap. */
  readonly set: (value: number | bigint | undefined) => void;
}

export type ResourceKind = 'device' | 'context' | 'stream';

/** A set of rows on the timeline. No call throws an error of its own, and all of them work detached from the object. */
export interface Domain {
  /** Marks this instant. */
  readonly mark: (message: string, options?: EventOptions) => void;
  /** Calls `work` inside a range that lasts until it returns or throws, or until the promise it returns settles. */
  readonly range: <Result>(name: string, work: () => Result, options?: EventOptions) => Result;
  /** Opens a range nested in this thread's open ones. It must not span an `await`: use `start` for that. */
  readonly push: (name: string, options?: EventOptions) => Range;
  /** Ends the innermost pushed range. */
  readonly pop: () => void;
  /** Opens a range that may overlap others. */
  readonly start: (name: string, options?: EventOptions) => Range;
  /** A row of the program's own values. The same name gives the same counter. */
  readonly counter: (name: string, options?: CounterOptions) => Counter;
  /** Gives the profiler this text now, so that events pass only a handle to it. Returns the text. */
  readonly registerString: (text: string) => string;
}
