// `node test/fuzz/run.js TARGET SECONDS [SEED]`, for scripts/fuzz.sh. The same seed gives the same cases.

import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { ROOT } from '../support/files.js';

const MAX_CASE_CPU_SECONDS = 5;
const MAX_MEGABYTES = 500;

const [target, seconds, seed = '1'] = process.argv.slice(2);
const { default: property } = await import(`./targets/${target}.js`);
const folder = join(ROOT, 'build/fuzz');
mkdirSync(folder, { recursive: true });

function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

// A case that hangs or kills the process cannot be reported afterwards, so each is noted before it runs.
const run = property.run.bind(property);
property.run = async (values) => {
  writeFileSync(join(folder, `${target}-last-case.txt`), `${fc.stringify(values)}\n`);
  const began = cpuSeconds();
  const failure = await run(values);
  const [cpu, megabytes] = [cpuSeconds() - began, process.resourceUsage().maxRSS / 1000];
  assert.ok(cpu < MAX_CASE_CPU_SECONDS, `${cpu} s of CPU for ${fc.stringify(values)}`);
  assert.ok(megabytes < MAX_MEGABYTES, `${megabytes} MB after ${fc.stringify(values)}`);
  return failure;
};

const [end, count] = [performance.now() + seconds * 1000, 50];
let cases = 0;
for (; performance.now() < end; cases += count) await fc.assert(property, { seed: seed * 1e7 + cases, numRuns: count });
console.log(`${cases} cases with seed ${seed}, and no fault`);
