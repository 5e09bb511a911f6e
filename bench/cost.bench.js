// What sampling costs, beside the first release. Sweeps are free, so that all of it is Lanescope's own.

import { get } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { lanescope, startLanescope } from '../test/support/cli.js';
import { ROOT, tempFolder, unpackCapture } from '../test/support/files.js';
import { privateNsys } from '../test/support/nsys.js';
import { startServe } from '../test/support/serve.js';
import { firstRelease } from './first-release.js';
import { measurePlugin } from './plugin-run.js';
import { corePercent, median, megabytes } from './process-usage.js';

const env = { LANESCOPE_SIMULATOR_SWEEP: '0' };
const AS_PROMETHEUS = { accept: 'application/openmetrics-text', 'accept-encoding': 'gzip' };
const ROUNDS = 3;
const [WARM_UP, SECONDS] = [8, 16];

const costOver = async (pid, seconds) => ({ cpu: await corePercent(pid, seconds), peak: megabytes(pid, 'VmHWM') });

async function record(root) {
  const args = ['--scenario', 'dense', '-s', 'h3p', '-t', '10', '-o', join(tempFolder(), 'dense.arrows')];
  const run = startLanescope(['record', ...args], { root, env });
  await sleep(WARM_UP * 1000);
  const cost = await costOver(run.child.pid, SECONDS);
  await run.stop();
  return cost;
}

async function plugin(root) {
  const nsys = privateNsys();
  await lanescope(['nsys', 'install', '--nsys', nsys], { root });
  const how = { warmUp: WARM_UP, seconds: SECONDS, env, nsys, measure: (pid) => costOver(pid, SECONDS) };
  return (await measurePlugin('lanescope,-s,h3p,--scenario,dense', how)).measured;
}

async function serve(root, sysfs) {
  const run = await startServe(['--simulate', '--sysfs', sysfs], { root, env });
  const scraper = setInterval(() => get(run.url, { headers: AS_PROMETHEUS }, (answer) => answer.resume()), 5000);
  await sleep(12_000);
  const cost = await costOver(run.child.pid, 60);
  clearInterval(scraper);
  await run.stop();
  return cost;
}

/** Each round has the first release's cost, then ours. */
function* compared(name, rounds, targets) {
  const of = (pick) => median(rounds.map(pick));
  const cpus = `${of(([, ours]) => ours.cpu).toFixed(2)}% of a core against ${of(([old]) => old.cpu).toFixed(2)}%`;
  yield {
    name: `${name}: CPU, over the first release's`,
    value: of(([old, ours]) => ours.cpu / old.cpu),
    atMost: targets.cpu,
    note: `${cpus}; median of ${rounds.length}`,
  };
  yield {
    name: `${name}: peak memory`,
    value: of(([, ours]) => ours.peak),
    unit: 'MB',
    atMost: targets.megabytes,
    note: `the first release: ${of(([old]) => old.peak).toFixed(0)} MB`,
  };
}

export default async function* figures() {
  const roots = [firstRelease(), ROOT];
  for (const [name, work] of Object.entries({ 'record of 1,152 ports': record, 'The plugin on 1,152 ports': plugin })) {
    const rounds = [];
    while (rounds.length < ROUNDS) rounds.push([await work(roots[0]), await work(roots[1])]);
    yield* compared(name, rounds, { cpu: 0.5, megabytes: 130 });
  }
  const capture = unpackCapture('h100-server');
  if (!capture) return;
  // These are light enough to run side by side. They start apart, so that their scrapes do not meet.
  const pair = (round) =>
    roots.map(async (root, side) => (await sleep((round * 2 + side) * 830), serve(root, join(capture, 'sys'))));
  const rounds = await Promise.all(Array.from({ length: ROUNDS }, (_, round) => Promise.all(pair(round))));
  yield* compared('serve on two switches and 517 functions', rounds, { cpu: 0.66, megabytes: 85 });
}
