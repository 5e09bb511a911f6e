// Prints the CPU nanoseconds of one range(), with the closure that a caller makes for it.

import { range } from 'lanescope/nvtx';

const calls = Number(process.argv[2]);
const withOptions = process.argv[3] === 'options';

function run(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) {
    sum += range('step', () => i & 1, withOptions ? { color: 'green', category: 'work', payload: i } : undefined);
  }
  return sum;
}

// One call site sees many functions in a real program, so the optimizer must not see only one here.
for (const work of [() => 1, () => 'a', () => ({}), () => [], Math.random]) {
  for (let i = 0; i < 1000; i++) range('warm-up', work);
}
run(20_000); // so that the compiler's own work is not counted
const before = process.cpuUsage();
const sum = run(calls);
const { user, system } = process.cpuUsage(before);
console.log(`ns=${((user + system) * 1000) / calls} sum=${sum}`);
