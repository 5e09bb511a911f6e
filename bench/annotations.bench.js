// What a range costs the annotated program, in CPU time. Rivals take turns, and each figure is a median of rounds.

import { join } from 'node:path';
import { build } from '../test/functions/support.js';
import { start } from '../test/support/cli.js';
import { nvtxHeaders } from '../test/support/annotations.js';
import { startProfile } from '../test/support/nsys.js';
import { median } from './process-usage.js';

const ROUNDS = 5;
const env = { S: join(import.meta.dirname, 'annotations'), NODE: process.execPath };

const alone = ([program, ...args], options) => start(program, args, options);
const profiled = (command, options) => startProfile(undefined, command, options);

/** Each line is a shell command that prints one figure. */
async function nanoseconds(run, cwd, lines) {
  const script = `for round in $(seq ${ROUNDS}); do ${lines.join('; ')}; done`;
  const { stdout, stderr } = await run(['sh', '-c', script], { cwd, env }).finished;
  const figures = [...stdout.matchAll(/ns=([\d.]+)/g)].map((match) => Number(match[1]));
  if (figures.length !== ROUNDS * lines.length) throw new Error(`A figure is missing: ${stdout}${stderr}`);
  return lines.map((_, line) => median(figures.filter((_, index) => index % lines.length === line)));
}

function ratio(name, ours, theirs, atMost) {
  return { name, value: ours / theirs, atMost, note: `${ours.toFixed(1)} ns against ${theirs.toFixed(1)} ns` };
}

export default async function* () {
  const { folder } = build(
    `cxx() { g++ -std=c++20 -O2 -isystem "$NVTX" "$@" -ldl; }
    cxx "$S/push-pop.cpp" -o push-pop
    cxx -c "$S/lookup-every-call.cpp"
    for stages in 1 100; do
      cxx "$S/calls.cpp" -DSTAGES=$stages $(lanescope cflags) -o ours$stages
      cxx "$S/calls.cpp" -DSTAGES=$stages -finstrument-functions lookup-every-call.o -rdynamic -o baseline$stages
    done`,
    { env: { ...env, NVTX: nvtxHeaders() } },
  );
  const node = '"$NODE" "$S/range.js"';

  const idle = await nanoseconds(alone, folder, [
    './ours100 20000000',
    './baseline100 300000',
    './ours1 20000000',
    './baseline1 300000',
    `${node} 20000000`,
  ]);
  yield ratio('Function range / look-up on every call, no profiler, 201 functions', idle[0], idle[1], 0.05);
  yield ratio('  with 3 functions, the best case for a look-up', idle[2], idle[3]);
  yield { name: 'range() in Node, no profiler', value: idle[4], unit: 'ns', atMost: 50 };

  const programs = ['./ours100', './baseline100', './ours1', './baseline1', './push-pop', node];
  const traced = await nanoseconds(profiled, folder, [
    ...programs.map((program) => `${program} 60000`),
    `${node} 60000 options`,
  ]);
  const fromC = traced[4];
  yield ratio('Function range / look-up on every call, under nsys, 201 functions', traced[0], traced[1], 0.65);
  yield ratio('  with 3 functions, the best case for a look-up', traced[2], traced[3]);
  yield ratio('Function range / bare push and pop in C, under nsys', traced[0], fromC);
  yield ratio('range() in Node / push and pop in C, under nsys', traced[5], fromC, 2);
  yield ratio('  with a colour, a category and a payload', traced[6], fromC);
}
