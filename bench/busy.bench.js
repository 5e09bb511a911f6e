// The switch's numbers with 4 ms sweeps and three busy loops per core, against the simulator's known rates.

import { join } from 'node:path';
import { Collected } from '../test/support/batches.js';
import { SLOW_SWEEPS, whileBusy, WITHOUT_REALTIME } from '../test/support/busy.js';
import { LANESCOPE, start } from '../test/support/cli.js';
import { tempFolder } from '../test/support/files.js';
import { profile } from '../test/support/nsys.js';
import { readRecording } from '../test/support/recordings.js';
import { corePercent, threadSeconds } from './process-usage.js';

const [RATE, BYTES] = ['per_second', 'total'].map((end) => `pcie_switch_port_receive_bytes_${end}`);
const CHIPS = ['5100:01:00.0', '5101:01:00.0'];
/** What port 32 of `steady` receives, and port 0 of `bursts` during a burst. */
const [STEADY, BURST] = [10e9, 3938461538.5 * 16];
const INTERVALS = { 'the default': [], '-t 10': ['-t', '10'], '-t 100': ['-t', '100'] };

async function record(args, seconds, { prefix = [], during } = {}) {
  const path = join(tempFolder(), 'run.arrows');
  const [program, ...rest] = [...prefix, process.execPath, LANESCOPE, 'record', '-s', 'h3p', '-o', path, ...args];
  const run = start(program, [...rest, '--duration', String(seconds)], { env: SLOW_SWEEPS });
  const measured = await during?.(run);
  if ((await run.finished).status !== 0) throw new Error(run.stderr);
  return { run: new Collected((await readRecording(path)).batches), measured, text: run.stdout + run.stderr };
}

const underNsys = (args, seconds, prefix) =>
  profile(['h3_sw_counters', ...args].join(), ['sleep', String(seconds)], { env: SLOW_SWEEPS, prefix });

/** In percent of the truth, which is `rate` throughout. `bytes` defaults to the area under the windows. */
function judge(windows, from, to, rate, bytes) {
  const area = (of) => windows.reduce((sum, window) => sum + of(window) * (window.end - window.start), 0);
  return {
    error: Math.abs((bytes ?? area(({ value }) => value)) / (rate * (to - from)) - 1) * 100,
    peak: (Math.max(...windows.map(({ value }) => value)) / rate - 1) * 100,
    blank: (1 - area(() => 1) / (to - from)) * 100,
  };
}

function judgeRecording(run, labels, rate) {
  const totals = run.measured(BYTES, labels);
  const windows = run
    .measured(RATE, labels)
    .map(({ start, end, value }) => ({ start: start / 1e9, end: end / 1e9, value }));
  return judge(windows, totals[0].end / 1e9, totals.at(-1).end / 1e9, rate, totals.at(-1).value - totals[0].value);
}

const judgeRow = (group, rate) => judge(group.windows('RX_MBs'), group.times[0], group.times.at(-1), rate / 2 ** 20);

function* worstOf(name, results, hasTargets = true) {
  const targets = { error: ['error of the total', 2], peak: ['peak over the truth', 6], blank: ['time blank', 2] };
  for (const [key, [what, most]] of Object.entries(targets)) {
    const worst = Math.max(...results.map((result) => result[key]));
    const note = worst === -Infinity ? 'no window had a rate' : undefined;
    yield {
      name: `${name}: ${what}`,
      value: Math.max(worst, 0),
      unit: '%',
      note,
      atMost: hasTargets || key === 'peak' ? most : undefined,
    };
  }
}

async function* steady() {
  for (const [name, interval] of Object.entries(INTERVALS)) {
    const { run } = await whileBusy(() => record(['--scenario', 'steady', ...interval], 8));
    yield* worstOf(
      `record at ${name}`,
      CHIPS.map((chip) => judgeRecording(run, { switch: chip, port: 32 }, STEADY)),
    );
    const { groups } = await whileBusy(() => underNsys(['--scenario', 'steady', '-p', '32', ...interval], 8));
    yield* worstOf(
      `nsys at ${name}`,
      groups.map((group) => judgeRow(group, STEADY)),
    );
  }
}

const BURSTS = ['--scenario', 'bursts', '-t', '50'];
const BURST_ERRORS = {
  async record() {
    const onFor = (time) => Math.floor(time / 2e8) * 2e7 + Math.min(time % 2e8, 2e7);
    const totals = (await record(BURSTS, 20)).run.measured(BYTES, { port: 0 });
    return (totals.at(-1).value / ((BURST * (onFor(totals.at(-1).end) - onFor(totals[0].end))) / 1e9) - 1) * 100;
  },
  // A profile's clock does not give the bursts' phase, so the truth is their mean rate: off by under one burst in 100.
  async nsys() {
    const { groups } = await underNsys([...BURSTS, '-p', '0'], 20);
    return judgeRow(groups[0], BURST / 10).error;
  },
};

async function* bursts() {
  for (const [tool, measure] of Object.entries(BURST_ERRORS)) {
    const errors = [];
    for (let round = 0; round < 5; round++) errors.push(await whileBusy(measure));
    yield {
      name: `Bursts at -t 50, ${tool}: error of the total, worst of 5`,
      value: Math.max(...errors.map(Math.abs)),
      unit: '%',
      atMost: 4,
      note: errors.map((error) => error.toFixed(1)).join(', '),
    };
  }
}

async function* cost() {
  const during = async (run) => {
    while (!run.stderr.includes('so far')) await new Promise((resolve) => setTimeout(resolve, 100));
    return corePercent(run.child.pid, 4, threadSeconds);
  };
  const { measured } = await whileBusy(() => record(['--scenario', 'steady', '-i', '0'], 7, { during }));
  yield { name: 'The default: CPU of the whole process, one chip', value: measured, unit: '% of a core', atMost: 50 };
}

async function* refused() {
  const prefix = WITHOUT_REALTIME;
  for (const [name, interval] of Object.entries(INTERVALS)) {
    const { run, text } = await whileBusy(() => record(['--scenario', 'steady', ...interval], 6, { prefix }));
    const results = CHIPS.map((chip) => judgeRecording(run, { switch: chip, port: 32 }, STEADY));
    yield* worstOf(`Priority refused, ${name}`, results, false);
    const ownsUp =
      /was refused/.test(text) && (results.every(({ blank }) => blank < 2) || /has no rate for \d+%/.test(text));
    yield { name: `Priority refused, ${name}: says so, and what it missed`, value: Number(ownsUp), atLeast: 1 };
    const { groups, marks } = await whileBusy(() =>
      underNsys(['--scenario', 'steady', '-p', '32', ...interval], 6, prefix),
    );
    yield* worstOf(
      `Priority refused, nsys at ${name}`,
      groups.map((group) => judgeRow(group, STEADY)),
      false,
    );
    const isMarked = marks.some(({ text }) => /was refused/.test(text));
    yield { name: `Priority refused, nsys at ${name}: a mark says so`, value: Number(isMarked), atLeast: 1 };
  }
  const { run } = await whileBusy(() => record(['--scenario', 'training'], 6, { prefix }));
  const uses = run.measured('pcie_switch_port_utilization_ratio', { port: 48 }).map(({ value }) => value * 100);
  yield {
    name: 'Priority refused: peak use of a link at 76%',
    value: Math.max(0, ...uses),
    unit: '%',
    atMost: 89,
    note: `${uses.length} windows had a rate`,
  };
}

function vendorFigure(name, results) {
  const worst = (key) => Math.max(...results.map((result) => result[key]));
  const note = `peak +${worst('peak').toFixed(1)}%, blank ${worst('blank').toFixed(1)}%`;
  return {
    name: `The vendor's library, ${name}: error of the total`,
    value: worst('error'),
    unit: '%',
    atMost: 3,
    note,
  };
}

/** BENCH_VENDOR_RIG is a command that runs its arguments with the vendor's library on modelled chips. */
async function* vendor() {
  if (!process.env.BENCH_VENDOR_RIG)
    return console.log("  notice: no BENCH_VENDOR_RIG, so the vendor's library is not measured");
  const prefix = process.env.BENCH_VENDOR_RIG.split(' ');
  const rates = Object.entries({ '0000:10:00.0': 21.56e9, '0000:40:00.0': 5.39e9 });
  for (const [name, interval] of Object.entries(INTERVALS)) {
    const { run } = await whileBusy(() => record(interval, 6, { prefix }));
    yield vendorFigure(
      `record at ${name}`,
      rates.map(([chip, rate]) => judgeRecording(run, { switch: chip, port: 0 }, rate)),
    );
    const { groups } = await whileBusy(() => underNsys(['-p', '0', ...interval], 6, prefix));
    yield vendorFigure(
      `nsys at ${name}`,
      rates.map(([, rate], chip) => judgeRow(groups[chip], rate)),
    );
  }
}

export default async function* figures() {
  const parts = { steady, bursts, cost, refused, vendor };
  for (const name of process.env.BENCH_PARTS?.split(',') ?? Object.keys(parts)) yield* parts[name]();
}
