import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { simulatorScript } from '../../dist/src/sources/h3p/simulator-script.js';
import { packageVersion } from '../../dist/src/support/package.js';
import { start } from '../support/cli.js';
import { ROOT, tempFolder } from '../support/files.js';
import { readReport } from '../support/nsys.js';
import { RATE, readRecording } from '../support/recordings.js';

export const VERSION = packageVersion();

export async function succeed(run) {
  const { status, stdout, stderr } = await run.finished;
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

export function assertCounters(folder) {
  const { groups } = readReport(join(folder, 'report1.nsys-rep'));
  assert.ok(groups.some((group) => 'Receive' in group.rows && group.mean('Receive') > 1e9));
}

export async function assertRecordedTraffic(path) {
  const { batches } = await readRecording(path);
  const hasTraffic = (samples) =>
    samples.table.series.some(({ field }, index) => field.name === RATE && samples.value(0, index) > 1e9);
  assert.ok(
    batches.some(({ samples }) => samples.some(hasTraffic)),
    'no port received anything',
  );
}

/** The folder with the packages. PACKAGES names one that has them already. */
export async function makePackages(...args) {
  if (process.env.PACKAGES) return process.env.PACKAGES;
  const out = tempFolder();
  const env = { NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS };
  await succeed(start(process.execPath, [join(ROOT, 'packaging/main.js'), '--out', out, ...args], { env }));
  return out;
}

export const archiveIn = (out, arch = 'x64') => join(out, `lanescope-${VERSION}-linux-${arch}.tar.gz`);

/** Returns the package's own folder. */
export function unpack(archive, folder = tempFolder()) {
  mkdirSync(folder, { recursive: true });
  execFileSync('tar', ['-xzf', archive], { cwd: folder });
  assert.deepEqual(readdirSync(folder), [`lanescope-${VERSION}`]);
  return join(folder, `lanescope-${VERSION}`);
}

/** Builds newer-library.cpp against an unpacked package, into a folder that then holds all that it needs. */
export function newerLibrary(
  home,
  { folder = tempFolder(), state = join(tempFolder(), 'registers'), flags = [] } = {},
) {
  const path = join(folder, 'libh3ppci.so');
  execFileSync('cp', [join(home, 'build/Release/h3p_simulator.node'), folder]);
  execFileSync('g++', [
    ...['-shared', '-fPIC', '-nodefaultlibs', '-Wl,--no-as-needed,-rpath=$ORIGIN', ...flags],
    ...[`-DSCRIPT=${JSON.stringify(simulatorScript('steady'))}`, `-DSTATE_PATH=${JSON.stringify(state)}`],
    ...['-o', path, join(import.meta.dirname, 'newer-library.cpp'), join(folder, 'h3p_simulator.node')],
    ...['libstdc++.so.6', 'libgcc_s.so.1', 'libc.so.6'].map((name) => join(home, 'runtime/lib', name)),
  ]);
  return path;
}
