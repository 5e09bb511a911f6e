import type { Addon } from './addon.js';
import { toName } from './arguments.js';
import { createCounter } from './counter.js';
import { Recorder } from './recorder.js';
import type { Counter, Domain, Range } from './types.js';

const exitTasks: (() => void)[] = [];

/** The viewer draws neither a range nor a counter's value that never ends. One listener serves every domain. */
function atExit(task: () => void): void {
  if (exitTasks.push(task) === 1) process.on('exit', () => exitTasks.forEach((run) => run()));
}

function toRange(end: () => void): Range {
  return { end, [Symbol.dispose]: end };
}

export function createDomain(addon: Addon, domain: number): Domain {
  const recorder = new Recorder(addon, domain);
  const counters = new Map<string, Counter>();
  atExit(() => {
    recorder.endAll();
    for (const counter of counters.values()) counter.set(undefined);
  });
  return {
    mark: (message, options) => recorder.emit(addon.mark, message, options),
    range: (name, work, options) => recorder.range(name, work, options),
    push(name, options) {
      const serial = recorder.push(name, options);
      return toRange(() => recorder.popThrough(serial));
    },
    pop: () => recorder.pop(),
    start: (name, options) => toRange(recorder.start(name, options)),
    counter(name, options) {
      const text = toName(name);
      let counter = counters.get(text);
      if (!counter) counters.set(text, (counter = createCounter(addon, domain, text, options)));
      return counter;
    },
    registerString(text) {
      recorder.register(toName(text));
      return text;
    },
  };
}
