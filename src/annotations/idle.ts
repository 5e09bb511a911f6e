import type { Counter, Domain, Range } from './types.js';

const nothing = (): void => undefined;
const range: Range = { end: nothing, [Symbol.dispose]: nothing };
const counter: Counter = { set: nothing };

/** Every domain when no profiler listens. It allocates nothing, so the optimizer can remove the calls. */
export const IDLE: Domain = {
  mark: nothing,
  range: <Result>(_name: string, work: () => Result) => (typeof work === 'function' ? work() : (undefined as Result)),
  push: () => range,
  pop: nothing,
  start: () => range,
  counter: () => counter,
  registerString: (text) => text,
};
