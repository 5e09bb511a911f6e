import { spawnSync } from 'node:child_process';
import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Failure } from '../support/errors.js';
import { installedNsys, onPath } from './locations.js';

/** The CUDA toolkit's nsys is a script that runs the real one. The loader can name each program that it starts. */
function behindWrapper(nsys: string): string {
  if (pluginFolderOf(nsys) !== undefined) return nsys;
  const env = { ...process.env, LD_SHOW_AUXV: '1' };
  const output = spawnSync(nsys, ['--version'], { env, encoding: 'utf8', timeout: 10_000 }).stdout as string | null;
  const started = [...(output ?? '').matchAll(/^AT_EXECFN:\s*(.*\/nsys)$/gm)]
    .map(([, path]) => path)
    .filter(existsSync);
  return started.map((path) => realpathSync(path)).find((path) => pluginFolderOf(path) !== undefined) ?? nsys;
}

/** The real path of the nsys that `--nsys` or `NSYS` names, or else of the first one found. */
export function locateNsys(chosen = process.env.NSYS): string {
  if (chosen) {
    const path = chosen.includes('/') ? chosen : (onPath(chosen).at(0) ?? chosen);
    if (existsSync(path) && statSync(path).isFile()) return behindWrapper(realpathSync(path));
    throw new Failure(`There is no nsys program at ${chosen}. Correct --nsys or NSYS.`);
  }
  const found = installedNsys().at(0);
  if (found !== undefined) return behindWrapper(found);
  throw new Failure(
    'Found no nsys. Install NVIDIA Nsight Systems and put nsys on PATH, or pass --nsys PATH. "lanescope record" needs none.',
  );
}

/** The folder in which this nsys looks for plugins. Undefined if it has none. */
export function pluginFolderOf(nsys: string): string | undefined {
  const folder = join(dirname(nsys), 'plugins');
  return existsSync(folder) ? folder : undefined;
}
