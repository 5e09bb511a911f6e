import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Failure } from '../support/errors.js';
import { packagePath } from '../support/package.js';

const REBUILD = `npm rebuild --prefix '${packagePath()}'`;

/** A file that node-gyp makes. */
export function builtPath(name: string): string {
  return packagePath('build/Release', name);
}

export function loadAddon(name: string): unknown {
  if (!existsSync(builtPath('sampler.node'))) {
    throw new Failure(`The native addon is not built, as after --ignore-scripts. Build it with: ${REBUILD}`);
  }
  if (!existsSync(builtPath(name))) {
    throw new Failure(
      `Lanescope was built without NVTX headers. Put nsys on PATH or set NVTX_PATH, then run: ${REBUILD}`,
    );
  }
  return createRequire(import.meta.url)(builtPath(name));
}
