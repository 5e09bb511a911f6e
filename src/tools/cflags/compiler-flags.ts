import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, renameSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { builtPath } from '../../native/load.js';
import { cacheFolder } from '../../nsys/locations.js';
import { Failure } from '../../support/errors.js';
import { packagePath } from '../../support/package.js';

/** Whether a word comes through `$(...)`, make and CMake unchanged. */
const isPlain = (word: string): boolean => /^[\p{L}\p{N}_@%+=,./-]+$/u.test(word);

function flagsFor(folder: string, withStandardLibrary: boolean): string[] {
  // One set suits both compilers: clang ignores specs files, and gcc.specs hides clang's two options from gcc.
  const specs = ['gcc.specs', ...(withStandardLibrary ? [] : ['gcc-without-std.specs'])];
  return [
    '-finstrument-functions',
    // Otherwise clang takes the address of libstdc++'s always-inline functions, which have none, and the link fails.
    '-finstrument-functions-after-inlining',
    '-fno-omit-frame-pointer',
    '-Wno-unused-command-line-argument',
    ...specs.map((name) => `-specs=${packagePath('native/functions', name)}`),
    `-L${folder}`,
    // Where the flags come before the sources, the linker would drop the library and take glibc's empty hooks.
    '-Wl,--push-state,--no-as-needed,-llanescope-functions,--pop-state',
    '-Xlinker',
    `-rpath=${folder}`,
  ];
}

function writeInto(folder: string, text: string): string {
  const path = join(folder, `cflags-${createHash('sha256').update(text).digest('hex').slice(0, 16)}`);
  mkdirSync(folder, { recursive: true });
  // A parallel build may be reading the file.
  writeFileSync(`${path}.${process.pid}`, text);
  renameSync(`${path}.${process.pid}`, path);
  return path;
}

/** A file of quoted flags for the compiler's `@FILE`, at a path that needs no quotes itself. */
function responseFile(flags: readonly string[]): string {
  const text = flags.map((flag) => `"${flag.replace(/["\\]/g, '\\$&')}"\n`).join('');
  try {
    if (isPlain(cacheFolder)) return writeInto(cacheFolder, text);
  } catch {
    // A home that cannot be written is as good as one with a space.
  }
  return writeInto(mkdtempSync(join(isPlain(tmpdir()) ? tmpdir() : '/tmp', 'lanescope-')), text);
}

/** One line for `$(...)`, which the shell splits at spaces whatever the quotes in it. */
export function compilerFlags(withStandardLibrary: boolean): string {
  const folder = builtPath('.');
  if (folder.includes(':')) {
    throw new Failure(`A library path cannot hold a colon, and ${folder} does. Install Lanescope in another folder.`);
  }
  const flags = flagsFor(folder, withStandardLibrary);
  return flags.every(isPlain) ? flags.join(' ') : `@${responseFile(flags)}`;
}
