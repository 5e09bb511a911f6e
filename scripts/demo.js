// `npm start`: profiles a short workload with the simulated switches and this machine's real network counters.

import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { anyNsys } from './peers.js';

const root = join(import.meta.dirname, '..');
const lanescope = join(root, 'bin/run.js');
const sampling = ['--simulate', '--source', 'h3p,net', '--interface', 'all'];
const workload = ['--', process.execPath, join(root, 'examples/training-loop.js')];

const nsys = anyNsys();
const output = nsys ? 'demo.nsys-rep' : 'demo.arrows';
const command = nsys ? ['profile', '--nsys', nsys, '--sample=none', '--cpuctxsw=none'] : ['record'];
console.error(`${nsys ? 'Profiling' : 'Recording'} a pretend training loop on simulated switches...`);

// A run folder of its own, so that the demo needs no root and meets no other Lanescope.
const runDir = mkdtempSync(join(tmpdir(), 'lanescope-demo-'));
const env = { COLUMNS: process.stdout.columns?.toString(), ...process.env, LANESCOPE_RUN_DIR: runDir };
const { status, stdout, stderr } = spawnSync(
  process.execPath,
  [lanescope, ...command, '-o', output, '--force', ...sampling, ...workload],
  { env, encoding: 'utf8' },
);
rmSync(runDir, { recursive: true });

if (status === 0) {
  process.stderr.write(stderr.replace(/^lanescope: (Recording to .*|.* so far)\n/gm, ''));
  // Before the table of ranges come nsys's progress and the figures of each port.
  console.log(`\n${stdout.slice(Math.max(stdout.search(/^ +range +busiest link/m), 0)).trimEnd()}`);
  console.log(
    nsys
      ? 'Open it in Nsight Systems to see the timeline.'
      : 'A timeline needs nsys: put it on PATH, or install micromamba, with which "npm start" fetches it.',
  );
} else {
  // nsys writes its errors among its progress.
  process.stderr.write(stdout + stderr);
  process.exitCode = status ?? 1;
}
