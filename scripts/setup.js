// Brings a checkout up to date: dependencies, an nsys (whose NVTX headers the build needs), native code, TypeScript.

import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { anyNsys } from './peers.js';

process.chdir(join(import.meta.dirname, '..'));

/** @type {(program: string, ...args: string[]) => void} */
function run(program, ...args) {
  const { status, stdout } = spawnSync(program, args, { stdio: ['ignore', 'pipe', 'inherit'], encoding: 'utf8' });
  if (status === 0) return;
  console.error(`${stdout ?? ''}${program} ${args.join(' ')} failed.`);
  process.exit(1);
}

/** @type {(path: string) => number} */
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  console.error('Installing dependencies');
  run('npm', 'ci', '--ignore-scripts', '--include=dev', '--loglevel=error');
}

anyNsys();
const configuration = [
  process.cwd(),
  process.version,
  execFileSync(process.execPath, ['scripts/nvtx-headers.js']),
  ...['binding.gyp', 'native/annotations.gypi'].map((path) => readFileSync(path)),
].join('\n');
if (!existsSync('build/configuration') || readFileSync('build/configuration', 'utf8') !== configuration) {
  console.error('Building the native code');
  rmSync('build', { recursive: true, force: true });
  run('npx', 'node-gyp', 'configure', '--loglevel=error');
  writeFileSync('build/configuration', configuration);
}
run('npx', 'node-gyp', 'build', '--jobs=max', '--loglevel=error');
run('npm', 'run', 'prepare');
