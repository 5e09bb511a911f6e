import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { installedNsys, onPath } from '../../scripts/nsys-locations.js';
import { Failure } from '../support/errors.js';

/** The real path of the nsys that `--nsys` or `NSYS` names, or else of the first one found. */
export function locateNsys(chosen = process.env.NSYS): string {
  if (chosen) {
    const path = chosen.includes('/') ? chosen : (onPath(chosen).at(0) ?? chosen);
    if (existsSync(path) && statSync(path).isFile()) return realpathSync(path);
    throw new Failure(`There is no nsys program at ${chosen}. Correct --nsys or NSYS.`);
  }
  const found = installedNsys().at(0);
  if (found !== undefined) return found;
  throw new Failure('Found no nsys. Install NVIDIA Nsight Systems and put nsys on PATH, or pass --nsys PATH.');
}

/** The folder in which this nsys looks for plugins. Undefined for a wrapper script, such as the CUDA toolkit's. */
export function pluginFolderOf(nsys: string): string | undefined {
  const folder = join(dirname(nsys), 'plugins');
  return existsSync(folder) ? folder : undefined;
}
