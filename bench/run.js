// `npm run bench [-- SUITE...]`. Each *.bench.js exports an async generator of figures. Run it on an idle machine.

import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';

const available = readdirSync(import.meta.dirname).flatMap((file) => /^(.*)\.bench\.js$/.exec(file)?.[1] ?? []);
const chosen = process.argv.length > 2 ? process.argv.slice(2) : available;
const unknown = chosen.find((name) => !available.includes(name));
if (unknown) {
  console.error(`Unknown suite "${unknown}". Choose from: ${available.join(', ')}.`);
  process.exit(2);
}

console.log(`${cpus().length} x ${cpus()[0].model}, Node ${process.versions.node}`);
let missed = 0;
for (const suite of chosen) {
  console.log(`\n${suite}`);
  const { default: figures } = await import(`./${suite}.bench.js`);
  for await (const { name, value, unit = '', atMost, atLeast, note } of figures()) {
    const isMet = !Number.isNaN(value) && !(value > atMost) && !(value < atLeast);
    const bound = atMost === undefined ? atLeast !== undefined && `>= ${atLeast}` : `<= ${atMost}`;
    const verdict = bound ? `${isMet ? 'met' : 'MISSED'} ${bound}` : '';
    const figure = `${Number(value.toPrecision(4))} ${unit}`;
    console.log(`  ${name.padEnd(66)} ${figure.padEnd(18)} ${verdict.padEnd(16)} ${note ?? ''}`.trimEnd());
    if (!isMet) missed++;
  }
}
console.log(`\n${missed} targets missed`);
process.exit(missed > 0 ? 1 : 0);
