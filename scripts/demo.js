// `npm start`: profiles a short workload with the simulated switches and this machine's real network counters.

import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { anyNsys } from './peers.js';

const root = join(import.meta.dirname, '..');
const sampling = ['--simulate', '--source', 'h3p,net', '--interface', 'all'];
const workload = ['--', process.execPath, join(root, 'examples/training-loop.js')];

/** @param {string[]} args */
function lanescope(...args) {
  // A run folder of its own, so that the demo needs no root and meets no other Lanescope.
  const runDir = mkdtempSync(join(tmpdir(), 'lanescope-demo-'));
  const env = { ...process.env, LANESCOPE_RUN_DIR: runDir };
  const { status } = spawnSync(process.execPath, [join(root, 'bin/run.js'), ...args], { stdio: 'inherit', env });
  rmSync(runDir, { recursive: true });
  process.exitCode = status ?? 1;
}

const nsys = anyNsys();
if (nsys) {
  lanescope(
    'profile',
    '--nsys',
    nsys,
    '-o',
    'demo',
    '--force',
    '--sample=none',
    '--cpuctxsw=none',
    ...sampling,
    ...workload,
  );
} else {
  console.error(
    'Found no nsys, so this makes a recording in place of a timeline. To get one, install NVIDIA Nsight Systems',
  );
  console.error('and put nsys on PATH, or install micromamba, with which "npm start" fetches it from conda-forge.');
  lanescope('record', '-o', 'demo.arrows', '--force', ...sampling, ...workload);
}
