import fc from 'fast-check';
import * as nvtx from 'lanescope/nvtx';

const { mark, pop, push, range, start } = nvtx.domain('misuse');
pop();
range('outer', () => {
  const pushed = push('ended twice');
  pushed.end();
  const next = push('next');
  pushed.end();
  mark('still in next');
  next.end();
  const started = start('started');
  started.end();
  started.end();
  range('leaks', () => void push('leaked'));
  range('pops itself', () => pop());
  mark('still in outer');
});
mark(12, { color: 'mauve\x1b[2J', payload: 2n ** 64n, category: -1 });
range('no function', 'text');

const odd = [Symbol('s'), Object.create(null), () => {}, 2n ** 70n, -1, NaN, 'a\0b', '\ud800', 'x'.repeat(1e6)];
const any = fc.oneof(fc.anything({ withBigInt: true }), fc.constantFrom(...odd, 'device', 'stream', 'context'));
const keys = ['color', 'category', 'payload', 'unit', 'min', 'max'];
const options = fc.record(Object.fromEntries(keys.map((key) => [key, any])));
const calls = fc.constantFrom(...Object.values(nvtx).filter((value) => typeof value === 'function'));
const cases = fc.tuple(calls, fc.array(fc.oneof(any, any, options), { maxLength: 3 }));
for (const [call, args] of fc.sample(cases, { seed: 8, numRuns: 1500 })) {
  const result = call(...args);
  if (call === nvtx.counter) result.set(args[2]);
  if (call === nvtx.push || call === nvtx.start) result.end.call(args[0]);
}
console.log('survived');
