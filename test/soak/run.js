// `npm run soak [-- MINUTES]`: serve, with every source and sink, on stand-in hardware and through a bad day.
// It runs in a mount namespace of its own, for a disk that is small enough to fill.

import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { median, megabytes } from '../../bench/process-usage.js';
import { eventually, lanescope, start } from '../support/cli.js';
import { fromDebian } from '../support/debian.js';
import { tempFolder } from '../support/files.js';
import { freePort, startServe } from '../support/serve.js';
import { collisionsIn } from '../support/simulator.js';
import { Machine } from './machine.js';
import { troublesOf } from './troubles.js';

const minutes = Number(process.argv[2] ?? 20);
if (!(minutes >= 2 && minutes <= 1440)) throw new Error('Give a number of minutes from 2 to 1440.');

async function victoriaMetrics() {
  const program = fromDebian('trixie', 'victoria-metrics');
  const address = `127.0.0.1:${await freePort()}`;
  const args = [`-httpListenAddr=${address}`, `-storageDataPath=${tempFolder()}`, '-memory.allowedBytes=256MB'];
  let run;
  return {
    url: `http://${address}/opentelemetry/v1/metrics`,
    stop: () => run.stop('SIGKILL'),
    async start() {
      run = start(program, args, { stdio: 'ignore' });
      await eventually(async () => (await fetch(`http://${address}/health`)).ok, 60);
    },
  };
}

const machine = new Machine();
const collector = await victoriaMetrics();
const runDir = tempFolder();
const disk = { folder: tempFolder(), bytes: 64 * 2 ** 20 };
const recording = join(disk.folder, 'soak.arrows');
execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${disk.bytes}`, 'none', disk.folder]);
await collector.start();
const serve = await startServe(
  [
    ...['-s', 'h3p,net,infiniband,block,nvidia,amd,pcie', '--scenario', 'flaky', '-t', '20', '--run-dir', runDir],
    ...['--sysfs', machine.tree.sysfs, '--nvml-library', machine.nvml.library, '--otlp', collector.url],
    ...['--sink', 'nvtx', `file=${recording}`, join(import.meta.dirname, 'audit-sink.js')],
  ],
  { env: { OTEL_METRIC_EXPORT_INTERVAL: '2000' } },
);

const deadline = Date.now() + minutes * 60_000;
const isRunning = () => Date.now() < deadline && serve.status === undefined;
const times = new Map();
const usage = [];
const counters = new Map();
const fallen = [];
let scrapes = 0;

async function causeTroubles(troubles) {
  for (let turn = 0; isRunning(); turn++) {
    const [name, cause] = troubles[turn % troubles.length];
    await cause();
    times.set(name, (times.get(name) ?? 0) + 1);
    await sleep(2000);
  }
}

async function watchFromOutside() {
  for (; isRunning(); await sleep(500)) {
    machine.advance();
    usage.push({
      memory: megabytes(serve.child.pid),
      files: readdirSync(`/proc/${serve.child.pid}/fd`).length,
      threads: readdirSync(`/proc/${serve.child.pid}/task`).length,
    });
    // A connection that was idle while the process was stopped may be closed under a scrape. The next must work.
    const { lines } = await serve.scrape().catch(() => serve.scrape());
    scrapes++;
    for (const { name, labels, value } of lines.filter(
      (line) => /_(total|count|bucket)$/.test(line.name) && !line.labels.pid,
    )) {
      const key = name + JSON.stringify(labels);
      if (value < counters.get(key)) fallen.push(`${key} from ${counters.get(key)} to ${value}`);
      counters.set(key, value);
    }
  }
}

const troubles = Object.entries(troublesOf({ serve, machine, collector, runDir, disk }));
const inLane = (lane) => troubles.filter((_, index) => index % 2 === lane);
await Promise.all([causeTroubles(inLane(0)), causeTroubles(inLane(1)), watchFromOutside()]);
const survived = serve.status === undefined;
const last = survived
  ? await serve.scrapeUntil((scrape) =>
      scrape.all('lanescope_source_up', { source: 'nvidia' }).every(({ value }) => value === 1),
    )
  : undefined;
await serve.stop();
await collector.stop();
const exported = await lanescope(['export', recording, '--format', 'csv', '-o', join(tempFolder(), 'soak.csv')]);
execFileSync('umount', [disk.folder]);

const audit = JSON.parse(/^AUDIT (.*)/m.exec(serve.stdout)?.[1] ?? '{}');
const sum = (name, labels) => last?.all(name, labels).reduce((total, { value }) => total + value, 0);
const quarter = (number) => usage.slice((usage.length * (number - 1)) / 4, (usage.length * number) / 4);
function growth(name, of, slack) {
  const [early, late] = [2, 4].map((number) => of(quarter(number)));
  return [
    `${name} in the second and the last quarter: ${early.toFixed(0)} and ${late.toFixed(0)}`,
    late <= early + slack,
  ];
}
const counted = (name, labels) => [
  `${name}${JSON.stringify(labels ?? {})}: ${sum(name, labels)}`,
  sum(name, labels) > 0,
];
const least = (key) => (samples) => Math.min(...samples.map((sample) => sample[key]));

const checks = [
  [`serve ran to the end, and left with status ${serve.status}`, survived && serve.status === 0],
  [
    `${audit.values} values and ${audit.gaps} gaps audited: ${audit.violations} violations`,
    audit.values > 0 && audit.gaps > 0 && audit.violations === 0,
  ],
  [`${scrapes} scrapes: ${fallen.length} counters fell ${fallen.slice(0, 3).join('; ')}`, fallen.length === 0],
  [`windows spoilt by a second sampler: ${collisionsIn(runDir, 'flaky')}`, collisionsIn(runDir, 'flaky') === 0],
  growth('median MB', (samples) => median(samples.map(({ memory }) => memory)), 10),
  growth('fewest descriptors', least('files'), 1),
  growth('fewest threads', least('threads'), 1),
  counted('lanescope_source_missed_ticks_total'),
  counted('lanescope_source_dropped_values_total'),
  counted('lanescope_switch_client_dropped_frames_total'),
  counted('lanescope_sink_failures_total', { sink: 'otlp' }),
  counted('lanescope_sink_failures_total', { sink: 'file' }),
  [`the recording from the full disk opens ${exported.stderr.trim()}`, exported.status === 0],
];
console.log(`${minutes} minutes: ${[...times].map(([name, count]) => `${name} x${count}`).join(', ')}`);
for (const [text, holds] of checks) console.log(`${holds ? 'ok    ' : 'FAILED'} ${text}`);
if (checks.some(([, holds]) => !holds)) {
  console.log(serve.stdout + serve.stderr.split('\n').slice(-30).join('\n'));
  process.exitCode = 1;
}
