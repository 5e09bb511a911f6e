import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { LANESCOPE } from '../support/cli.js';
import { tempFolder, writeTree } from '../support/files.js';

export const PROGRAMS = join(import.meta.dirname, 'programs');

/** Runs a build line in a shell with `lanescope` on PATH and the test programs in $P. Returns its folder and output. */
export function build(line, { lanescope = LANESCOPE, env } = {}) {
  const folder = tempFolder();
  const bin = writeTree({ lanescope: `#!/bin/sh\nexec "$NODE" "$ENTRY" "$@"\n` });
  execFileSync('chmod', ['+x', join(bin, 'lanescope')]);
  const variables = { PATH: `${bin}:${process.env.PATH}`, NODE: process.execPath, ENTRY: lanescope, P: PROGRAMS };
  const options = { cwd: folder, encoding: 'utf8', env: { ...process.env, ...variables, ...env } };
  const output = execFileSync('sh', ['-ec', `exec 2>&1; ${line}`], options);
  return { folder, output, program: join(folder, 'a.out') };
}
