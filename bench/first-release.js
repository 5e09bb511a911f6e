// CPU shares differ by half from one machine to the next, so costs are measured beside those of the first release.

import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { cacheFolder } from '../src/nsys/locations.js';
import { ROOT } from '../test/support/files.js';

const COMMIT = 'fdf3b9e';

/** @returns {string} the folder of a built copy, which is kept in the cache */
export function firstRelease() {
  const root = join(cacheFolder, `${COMMIT}-node-${process.versions.node}`);
  if (existsSync(join(root, 'dist/src/nsys/plugin.cjs'))) return root;
  console.error(`Building the first release in ${root}`);
  rmSync(root, { recursive: true, force: true });
  mkdirSync(root, { recursive: true });
  const input = execFileSync('git', ['archive', COMMIT], { cwd: ROOT, maxBuffer: 2 ** 28 });
  execFileSync('tar', ['-x'], { cwd: root, input });
  execFileSync('npm', ['run', '--silent', 'build'], { cwd: root, stdio: ['ignore', 2, 2] });
  return root;
}
