// Builds binding.gyp with conda-forge's compiler, against the oldest glibc that the packages run on.

import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isElf } from './elf.js';
import { MIN_GLIBC } from './portability.js';
import { copy, needFromCondaForge, ROOT, run } from './tools.js';

const INPUTS = ['binding.gyp', 'native', 'package.json', 'scripts/nvtx-headers.js', 'src/nsys/locations.js'];

/** The path of `g++`, `strip` or another tool that makes programs for `arch`. */
export function toolFor(arch, name) {
  const packages = [`gxx_impl_${arch.conda}=15.2`, `sysroot_${arch.conda}=${MIN_GLIBC}`];
  return needFromCondaForge(`compiler-${arch.name}`, packages, `bin/${arch.gnu}-conda-linux-gnu-${name}`);
}

/** Returns the path of each binary. A second build compiles only what has changed. */
export function buildNative(arch) {
  const folder = join(ROOT, 'build', `portable-${arch.name}`);
  for (const path of INPUTS) copy(join(ROOT, path), join(folder, path));

  const release = join(folder, 'build/Release');
  const binaries = () =>
    readdirSync(release)
      .map((name) => join(release, name))
      .filter(isElf);
  mkdirSync(release, { recursive: true });
  for (const stale of binaries()) rmSync(stale);

  // gcc's own rules, since conda-forge's make each binary search the compiler's folder for libraries.
  const compiler = toolFor(arch, 'g++');
  writeFileSync(join(folder, 'build/plain.specs'), run(compiler, ['-dumpspecs']));
  const env = {
    ...{ CC: `"${toolFor(arch, 'gcc')}"`, CXX: `"${compiler}"`, AR: `"${toolFor(arch, 'ar')}"` },
    ...{ CFLAGS: '', CXXFLAGS: '', CPPFLAGS: '', LDFLAGS: '-specs=plain.specs' },
  };
  const nodeGyp = (...args) =>
    run(process.execPath, [join(ROOT, 'node_modules/node-gyp/bin/node-gyp.js'), '--loglevel=error', ...args], {
      cwd: folder,
      env,
    });
  nodeGyp('configure', `--arch=${arch.name}`, '--', '-I', join(import.meta.dirname, 'portable.gypi'));
  nodeGyp('build', '--jobs=max');
  return binaries();
}
