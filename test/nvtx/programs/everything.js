import { exec } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Worker } from 'node:worker_threads';
import * as nvtx from 'lanescope/nvtx';

const seen = { enabled: nvtx.enabled, pid: process.pid };
const fail = () => {
  throw new Error('thrown');
};
nvtx.nameThread('main loop');

const { range, push, pop, mark } = nvtx.domain('nesting');
seen.returned = range('outer', () => {
  const disposable = push('disposable');
  push('pushed');
  mark('innermost');
  pop();
  disposable[Symbol.dispose]();
  try {
    range('throws', fail);
  } catch (error) {
    seen.thrown = error.message;
  }
  return range('last', () => 42);
});
mark('outside');

// Each waits for a gate, so the order of the ends does not depend on the machine's speed.
const tasks = nvtx.domain('async');
const gates = [];
const gate = () => new Promise((resolve) => gates.push(resolve));
const first = tasks.range('first', async () => gate());
const second = tasks.range('second', async () => gate().then(fail));
const manual = tasks.start('manual');
gates[0]('resolved');
seen.resolved = await first;
manual[Symbol.dispose]();
gates[1]();
seen.rejected = await second.catch((error) => error.message);

const plain = nvtx.domain('plain promise');
for (let i = 0; i < 2; i++) await plain.range('wait', () => sleep(5).then(() => plain.mark('settled')));
const command = nvtx.range('exec', () => promisify(exec)('true'));
seen.keepsChild = command.child !== undefined;
await command;
seen.leavesThenable = typeof nvtx.range('lazy', () => ({ then: fail })).then;
const unhandled = once(process, 'unhandledRejection');
nvtx.range('forgotten', async () => fail());
seen.unhandled = (await unhandled)[0].message;

const colors = nvtx.domain('colors');
for (const color of ['green', ' Grey ', '#F80', '#123456', 0x0000ff, 0x80ff0000, 0]) colors.mark('color', { color });
colors.range('range', () => {}, { color: '#010203', payload: 7, category: 'io' });
await colors.range('async', async () => {}, { color: '#040506', payload: 8, category: 5 });
const payloads = nvtx.domain('payloads');
for (const payload of [0, -3, 0.25, 2n ** 64n - 1n, -(2n ** 63n), 1e30]) payloads.mark('payload', { payload });

const many = nvtx.domain('many');
for (let i = 0; i < 5000; i++) many.mark(`step ${i}`);
many.mark(many.registerString('registered late'));
nvtx.mark('long'.repeat(1e6));
nvtx.mark('größe 大 "quoted" 🙂');

const depth = nvtx.counter('queue depth', { unit: 'jobs', min: -5, max: 10 });
for (const value of [3, -1.5, NaN, 7n]) depth.set(value);
nvtx.counter('queue depth').set(9);

for (const name of ['one', 'two']) {
  await once(new Worker(new URL('worker.js', import.meta.url), { workerData: name, env: {} }), 'exit');
}
nvtx.domain('shared').mark('main', { category: 'common' });
console.log(`seen=${JSON.stringify(seen)}`);

const ending = nvtx.domain('exit');
process.on('exit', () => ending.mark('exited'));
ending.start('never ended');
ending.range('exits', () => process.exit());
