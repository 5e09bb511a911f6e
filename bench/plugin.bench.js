// The main job under the real nsys, beside NVIDIA's network_interface plugin and a bare C loop.

import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { lanescope } from '../test/support/cli.js';
import { tempFolder } from '../test/support/files.js';
import { nsysWithPlugins, profile } from '../test/support/nsys.js';
import { measurePlugin } from './plugin-run.js';
import { corePercent, median, megabytes, threadSeconds } from './process-usage.js';

const INTERFACES = readdirSync('/sys/class/net').filter((name) => name !== 'bonding_masters');
const NET = 'lanescope,-s,net,-m,throughput,--interface,all';
const FREE_SWEEPS = { LANESCOPE_SIMULATOR_SWEEP: '0' };
/** The steady scenario's ports 0 (Gen6 x16 line rate), 32 and 112 (a quiet one), in MiB/s received. */
const TRUTH = [(128e9 * 236) / 256, 10e9, 1e6].map((rate) => rate / 2 ** 20);

const samplesPerSecond = ({ times }) => (times.length - 1) / (times.at(-1) - times[0]);

async function* accuracy() {
  for (const interval of [1, 2, 10, 100, 500, 1000]) {
    const { groups } = await profile(`h3_sw_counters,--scenario,steady,-i,0,-p,0,32,112,-t,${interval}`, [
      'sleep',
      '3',
    ]);
    const errors = groups.map((group, index) => Math.abs(group.mean('RX_MBs') / TRUTH[index] - 1) * 100);
    yield {
      name: `Error of the mean rate at -t ${interval}, worst port`,
      value: Math.max(...errors),
      unit: '%',
      atMost: 1,
    };
  }
}

/** Samples a second of one interface, and CPU microseconds a second. */
async function netRun(enable) {
  const { measured, report } = await measurePlugin(enable, {
    warmUp: 10,
    seconds: 5,
    measure: (pid) => corePercent(pid, 5, threadSeconds),
  });
  const { groups } = report();
  const total = groups.reduce((sum, group) => sum + samplesPerSecond(group), 0);
  return {
    ticks: total / groups.length,
    perSample: (measured * 1e4) / total,
    perTick: (measured * 1e4 * groups.length) / total,
  };
}

async function* cost() {
  const floor = join(tempFolder(), 'floor');
  execFileSync('cc', ['-O2', join(import.meta.dirname, 'floor.c'), '-o', floor]);
  const files = INTERFACES.flatMap((name) =>
    ['rx', 'tx'].map((side) => `/sys/class/net/${name}/statistics/${side}_bytes`),
  );
  const rounds = [];
  for (let round = 0; round < 3; round++) {
    const [ours, theirs] = [await netRun(`${NET},-t,1`), await netRun('network_interface,-d,all,-i,1000')];
    rounds.push({ ours, theirs, floor: execFileSync(floor, ['1000000', ...files]) / 1000 });
  }
  const of = (pick) => median(rounds.map(pick));
  const [fast, theirFast] = [await netRun(`${NET},-t,100us`), await netRun('network_interface,-d,all,-i,100')];
  const delivered = `Ticks delivered, ${INTERFACES.length} interfaces`;
  const theirs = (value) => `NVIDIA's: ${value.toFixed(1)}%`;
  yield {
    name: `${delivered}, 1 ms`,
    value: of(({ ours }) => ours.ticks / 10),
    unit: '%',
    atLeast: 99,
    note: theirs(of((each) => each.theirs.ticks / 10)),
  };
  yield {
    name: `${delivered}, 100 us`,
    value: fast.ticks / 100,
    unit: '%',
    atLeast: 90,
    note: theirs(theirFast.ticks / 100),
  };
  yield {
    name: "CPU per delivered sample at 1 ms, over NVIDIA's",
    value: of((each) => each.ours.perSample / each.theirs.perSample),
    atMost: 0.4,
    note: `${of(({ ours }) => ours.perSample).toFixed(1)} us against ${of((each) => each.theirs.perSample).toFixed(1)} us`,
  };
  yield {
    name: 'CPU per tick at 1 ms, whole plugin, over a bare C loop',
    value: of((each) => each.ours.perTick / each.floor),
    atMost: 1.1,
    note: `${of(({ ours }) => ours.perTick).toFixed(1)} us against ${of((each) => each.floor).toFixed(1)} us`,
  };
}

async function* firstSample() {
  for (const [enable, row] of [
    ['h3_sw_counters,--simulate', 'RX_MBs'],
    ['lanescope,--simulate', 'Receive'],
  ]) {
    const times = [];
    for (let round = 0; round < 7; round++) {
      const { groups } = await profile(enable, ['sleep', '0.5']);
      times.push(groups.find(({ rows }) => row in rows).times[0] * 1000);
    }
    const note = `median of 7; at worst ${Math.max(...times).toFixed(0)} ms`;
    yield {
      name: `First sample after time zero, ${enable.split(',')[0]}`,
      value: median(times),
      unit: 'ms',
      atMost: 50,
      note,
    };
  }
}

async function* memory() {
  const { measured } = await measurePlugin('lanescope,--simulate,--interface,all', {
    warmUp: 20,
    seconds: 40,
    async measure(pid) {
      const early = megabytes(pid);
      await sleep(40_000);
      return { growth: megabytes(pid) - early, peak: megabytes(pid, 'VmHWM') };
    },
  });
  yield {
    name: 'Peak memory, all sources here and two simulated switches',
    value: measured.peak,
    unit: 'MB',
    atMost: 70,
  };
  yield { name: 'Its growth from 20 s to 60 s', value: measured.growth, unit: 'MB', atMost: 3 };
}

async function* dense() {
  const measure = async (pid) => ({ cpu: await corePercent(pid, 8, threadSeconds), memory: megabytes(pid) });
  const { measured } = await measurePlugin('lanescope,-s,h3p,--scenario,dense', {
    warmUp: 12,
    seconds: 8,
    env: FREE_SWEEPS,
    measure,
  });
  const name = '8 chips of 144 live ports, all modules, 10 ms';
  yield {
    name: `${name}: CPU`,
    value: measured.cpu,
    unit: '% of a core',
    atMost: 15,
    note: `${measured.memory.toFixed(0)} MB`,
  };
  const args = [
    'profile',
    '--nsys',
    nsysWithPlugins(),
    '-s',
    'h3p',
    '--scenario',
    'dense',
    '--sample=none',
    '--cpuctxsw=none',
  ];
  const { stdout } = await lanescope([...args, '--', 'sleep', '4'], { env: FREE_SWEEPS, cwd: tempFolder() });
  const [line, frames, values] = /\d+ reads; .* (\d+) frames and (\d+) values dropped/.exec(stdout);
  yield { name: `${name}: dropped`, value: Number(frames) + Number(values), atMost: 0, note: line };
}

export default async function* figures() {
  const parts = { accuracy, cost, firstSample, memory, dense };
  for (const name of process.env.BENCH_PARTS?.split(',') ?? Object.keys(parts)) yield* parts[name]();
}
