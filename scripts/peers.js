// Fetches the real programs that the demo and the tests run against, into a cache outside the project.

import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { cachedNsys, cacheFolder, installedNsys, onPath } from '../src/nsys/locations.js';

/**
 * @param {string} folder its name in the cache
 * @param {string[]} packages
 * @param {string} proof a file that the packages bring, relative to the folder
 * @returns {string | undefined} that file's path, unless it could not be had
 */
export function fromCondaForge(folder, packages, proof) {
  const path = join(cacheFolder, folder, proof);
  if (!existsSync(path) && onPath('micromamba').length > 0) {
    console.error(`Fetching ${packages.join(', ')} from conda-forge into ${cacheFolder}`);
    const create = ['create', '--quiet', '--yes', '--prefix', join(cacheFolder, folder), '-c', 'conda-forge'];
    spawnSync('micromamba', [...create, ...packages], { stdio: ['ignore', 2, 2] });
  }
  return existsSync(path) ? path : undefined;
}

/** @returns {string | undefined} the nsys in the cache. conda-forge has it inside Nsight Compute. */
export function fetchNsys() {
  return fromCondaForge('nsight', ['nsight-compute=2026.1.0.9'], cachedNsys.slice(join(cacheFolder, 'nsight').length));
}

/** @returns {string | undefined} this machine's own nsys, or else the one in the cache */
export function anyNsys() {
  return installedNsys().at(0) ?? fetchNsys();
}
