// Where Nsight Systems may be. Plain JavaScript, because the native build asks before anything is compiled.

import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

/** Programs that `npm start` and `npm test` fetch go here. */
export const cacheFolder = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'lanescope');

export const cachedNsys = join(cacheFolder, 'nsight/nsight-compute-2026.1.0/host/target-linux-x64/nsys');

/**
 * @param {string} folder
 * @returns {string[]} its entries, highest version first
 */
function newestFirst(folder) {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.sort((a, b) => b.localeCompare(a, 'en', { numeric: true })).map((name) => join(folder, name));
}

/**
 * @param {string} name
 * @returns {string[]} the programs of that name on PATH
 */
export function onPath(name) {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .filter(existsSync);
}

/** @returns {string[]} the real path of each nsys on this machine, the preferred one first */
export function installedNsys() {
  return [
    process.env.NSYS ?? '',
    ...onPath('nsys'),
    ...['/opt/nvidia/nsight-systems', '/opt/nvidia/nsight-systems-cli']
      .flatMap(newestFirst)
      .map((folder) => join(folder, 'bin/nsys')),
    cachedNsys,
  ]
    .filter(existsSync)
    .map((path) => realpathSync(path));
}
