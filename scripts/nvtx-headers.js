// Prints the folder that holds nvtx3/ with the counter headers, or nothing. NVTX_PATH, when set, is the only candidate.

import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { installedNsys } from '../src/nsys/locations.js';

const { NVTX_PATH, CUDA_HOME = '/usr/local/cuda', CONDA_PREFIX = '/usr' } = process.env;
const roots = NVTX_PATH
  ? [resolve(NVTX_PATH)]
  : [...installedNsys().map((nsys) => join(dirname(nsys), 'nvtx')), CUDA_HOME, CONDA_PREFIX];
const headers = ['nvToolsExtCounters.h', 'nvToolsExtSemanticsCounters.h', 'nvToolsExtSemanticsTime.h'];

const found = roots
  .flatMap((root) => [join(root, 'include'), root])
  .find((folder) => headers.every((header) => existsSync(join(folder, 'nvtx3', header))));
console.log(found ?? '');
