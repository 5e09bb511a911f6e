// How much slower an application runs that fills every core. This machine's speed drifts by more than that within a
// minute, so the sampler is stopped and continued in turns, and each turn is compared with its neighbour.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, start, startLanescope } from '../test/support/cli.js';
import { tempFolder } from '../test/support/files.js';
import { nsysWithPlugins } from '../test/support/nsys.js';
import { startServe } from '../test/support/serve.js';
import { findPlugin } from './plugin-run.js';

const WARM_UP_MS = 5000;
const TURN_MS = 600;

function startApplication() {
  const program = join(tempFolder(), 'work');
  execFileSync('cc', ['-O2', '-pthread', join(import.meta.dirname, 'work.c'), '-o', program]);
  const run = start(program, [String(availableParallelism())], { stdio: 'pipe', detached: true });
  const progress = async () => {
    run.child.stdin.write('\n');
    return (await once(run.child.stdout, 'data'))[0].split(' ').map(Number);
  };
  /** Its work and its CPU time, each per second. */
  run.speed = async () => {
    const before = await progress();
    await sleep(TURN_MS);
    const [work, seconds, cpu] = (await progress()).map((value, index) => value - before[index]);
    return { work: work / seconds, cpu: cpu / seconds };
  };
  return run;
}

/** What the sampler has put off while it was stopped falls into its turn, so this errs on the high side. */
async function slowdown(name, pid, turns, { atMost, onTurn } = {}) {
  const application = startApplication();
  await sleep(WARM_UP_MS);
  const losses = [];
  for (let turn = 0; turn < turns; turn++) {
    process.kill(pid, 'SIGSTOP');
    const alone = await application.speed();
    const measuring = application.speed();
    process.kill(pid, 'SIGCONT');
    onTurn?.(turn);
    const watched = await measuring;
    losses.push({ work: 100 * (1 - watched.work / alone.work), cpu: 100 * (1 - watched.cpu / alone.cpu) });
  }
  await application.stop();
  const mean = (pick) => losses.reduce((sum, each) => sum + pick(each), 0) / turns;
  const value = mean(({ work }) => work);
  const error = Math.sqrt(mean(({ work }) => (work - value) ** 2) / (turns - 1));
  const note = `standard error ${error.toFixed(2)}; it lost ${mean(({ cpu }) => cpu).toFixed(2)}% of its CPU time`;
  return { name, value, unit: '%', atMost, note };
}

async function underServe(name, sweep, turns, atMost) {
  const serve = await startServe(['--simulate'], { env: { LANESCOPE_SIMULATOR_SWEEP: sweep } });
  // Every 5 s of the time in which it runs.
  const onTurn = (turn) => turn % Math.round(5000 / TURN_MS) === 0 && void serve.scrape();
  const figure = await slowdown(name, serve.child.pid, turns, { atMost, onTurn });
  await serve.stop();
  return figure;
}

async function underProfile(name, turns) {
  const marker = `bench-${process.pid}`;
  const args = ['profile', '--nsys', nsysWithPlugins(), '--simulate', '--sample=none', '--cpuctxsw=none'];
  const seconds = (WARM_UP_MS + 2 * turns * TURN_MS) / 1000 + 4;
  const env = { LANESCOPE_SIMULATOR_SWEEP: '4ms', BENCH_MARKER: marker };
  const run = startLanescope([...args, '--', 'sleep', String(seconds)], { env, cwd: tempFolder() });
  const figure = await slowdown(name, Number(await eventually(() => findPlugin(marker))), turns);
  await run.finished;
  return figure;
}

export default async function* figures() {
  yield await underServe('serve at its defaults, two switches, sweeps free', '0', 50, 1);
  yield await underServe('The same with sweeps of 4 ms', '4ms', 12);
  yield await underProfile('profile at its defaults, with sweeps of 4 ms', 12);
}
