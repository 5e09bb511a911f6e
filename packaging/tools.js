import { spawnSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { Failure } from '../dist/src/support/errors.js';
import { fromCondaForge } from '../scripts/peers.js';

export const ROOT = join(import.meta.dirname, '..');

/** What each tool calls the machines that there are packages for. */
export const ARCHITECTURES = {
  x64: {
    name: 'x64',
    gnu: 'x86_64',
    conda: 'linux-64',
    debian: 'amd64',
    elf: 'X86-64',
    loader: 'ld-linux-x86-64.so.2',
  },
  arm64: {
    name: 'arm64',
    gnu: 'aarch64',
    conda: 'linux-aarch64',
    debian: 'arm64',
    elf: 'AArch64',
    loader: 'ld-linux-aarch64.so.1',
  },
};

/** Runs a program to its end, and returns its output. It is silent unless it fails. */
export function run(program, args, { env, cwd } = {}) {
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    cwd,
    env: { ...process.env, LC_ALL: 'C', ...env },
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  if (status !== 0) throw new Failure(`${program} failed: ${error?.message ?? `\n${stderr || stdout}`}`);
  return stdout;
}

/** Copies a file or a folder, with what its links point to. */
export function copy(from, to, filter) {
  cpSync(from, to, { recursive: true, dereference: true, preserveTimestamps: true, filter });
}

/** As `fromCondaForge`, for what packaging cannot do without. */
export function needFromCondaForge(folder, packages, proof) {
  const path = fromCondaForge(folder, packages, proof);
  if (path) return path;
  throw new Failure(`Cannot get ${packages.join(', ')} from conda-forge. That needs micromamba on PATH.`);
}
