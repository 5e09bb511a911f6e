import assert from 'node:assert/strict';
import { sample } from './batches.js';

export const sampleNvidia = (nvml, until, options) =>
  sample({ source: 'nvidia', nvmlLibrary: nvml.library, ...options }, until);

/** An `until` for `sample` that waits for each step in turn. A step may act before it says whether it is done. */
export function inTurn(...steps) {
  return (collected) => {
    if (steps[0](collected)) steps.shift();
    return steps.length === 0;
  };
}

/** A step for `inTurn` that only acts. */
export const act = (action) => (collected) => {
  action(collected);
  return true;
};

/** An `until` that waits for a value of each `[name, labels]`. */
export const hasAll = (rows) => (collected) =>
  rows.every(([name, labels]) => collected.measured(name, labels).length > 0);

/** Asserts the latest value of each `[name, labels, value]`. */
export function assertValues(collected, rows) {
  const actual = rows.map(([name, labels]) => [name, labels, collected.measured(name, labels).at(-1)?.value]);
  assert.deepEqual(actual, rows);
}

export const isUp = (collected, device) => collected.last('lanescope_source_up', { device });

export const messagesOf = (collected, kind) =>
  collected.events.filter((event) => event.kind === kind).map(({ message }) => message);

/** The series or descriptions of a field in the tables that exist now. */
export const current = (collected, name) =>
  collected.batches
    .at(-1)
    .tables.flatMap(({ series, info }) => [...series, ...info].filter(({ field }) => field.name === name));
