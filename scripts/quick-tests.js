// `npm run test:quick`: every test that needs no peer and starts no program, side by side. Arguments go to mocha.

import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** The tests mostly wait for samples, so this is more than the cores. */
const JOBS = 6;

process.chdir(join(import.meta.dirname, '..'));

/** @type {(file: string, seen?: Set<string>) => boolean} whether it imports a peers.js, itself or through a helper */
function needsPeer(file, seen = new Set()) {
  if (file.endsWith('/peers.js')) return true;
  if (!file.startsWith('test/') || seen.has(file)) return false;
  seen.add(file);
  const imports = [...readFileSync(file, 'utf8').matchAll(/^(?:import .*|\}) from '(\.[^']+)';$/gm)];
  return imports.some(([, path]) => needsPeer(join(dirname(file), path), seen));
}

const files = readdirSync('test', { recursive: true, encoding: 'utf8' })
  .map((path) => join('test', path))
  .filter((path) => path.endsWith('.test.js') && !needsPeer(path));
const flags = ['--require=test/support/without-programs.js', '--parallel', `--jobs=${JOBS}`, '--reporter=dot'];
process.exitCode = spawnSync('mocha', [...flags, ...process.argv.slice(2), ...files], { stdio: 'inherit' }).status ?? 1;
