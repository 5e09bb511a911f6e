import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { downloadFromDebian } from '../../scripts/peers.js';
import { cacheFolder, onPath } from '../../src/nsys/locations.js';
import { tempFolder } from './files.js';

function unpack(suite, name, folder) {
  const architecture = execFileSync('dpkg', ['--print-architecture'], { encoding: 'utf8' }).trim();
  const [file] = downloadFromDebian(suite, architecture, name, tempFolder(), { withDependencies: false });
  if (!file) return;
  mkdirSync(cacheFolder, { recursive: true });
  const unfinished = mkdtempSync(`${folder}-`);
  try {
    execFileSync('dpkg', ['--extract', file, unfinished]);
    if (!existsSync(folder)) renameSync(unfinished, folder);
  } finally {
    rmSync(unfinished, { recursive: true, force: true });
  }
}

/**
 * The path of a program from a Debian package, unless it could not be had.
 * The package is unpacked into the cache, not installed: installing would start a service on every interface.
 */
export function fromDebian(suite, name, program = name) {
  const folder = join(cacheFolder, `${name}-${suite}`);
  try {
    if (!existsSync(folder) && onPath('dpkg').length > 0) unpack(suite, name, folder);
  } catch (error) {
    console.error(error.message);
  }
  const path = join(folder, 'usr/bin', program);
  return existsSync(path) ? path : undefined;
}
