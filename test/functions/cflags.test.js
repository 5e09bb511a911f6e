import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { copyPackage, NVTX_PARTS } from '../support/annotations.js';
import { assertRefusal, lanescope, start } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { build } from './support.js';

const cflagsOf = (folder) => start(process.execPath, [join(folder, 'bin/run.js'), 'cflags']).finished;

describe('lanescope cflags', () => {
  it('builds a program that runs as before with no profiler', async () => {
    const { program } = build('g++ -O2 -flto "$P/threads.cpp" $(lanescope cflags)');
    const run = await start(program, [], { env: { LANESCOPE_FUNCTIONS_DEPTH: 'wrong' } }).finished;
    assert.deepEqual([run.stdout, run.stderr, run.status], ['the child gave 3\n', '', 0]);
  });

  it("adds nothing to gcc's warnings", () => {
    const { output } = build('echo "int main() { int idle; }" > a.c; gcc -Wall -c a.c $(lanescope cflags)');
    assert.match(output, /unused variable/);
    assert.doesNotMatch(output, /option|linker/);
  });

  for (const cache of ['cache', 'my cache']) {
    it(`works from a path with spaces, quotes and commas, with a cache in "${cache}"`, () => {
      const folder = copyPackage(join(tempFolder(), `my "new" tool's, v*`));
      const env = { XDG_CACHE_HOME: join(tempFolder(), cache), TMPDIR: tempFolder() };
      const { program } = build('gcc -flto -DINNER=inner "$P/linked.c" "$P/library.c" $(lanescope cflags)', {
        lanescope: join(folder, 'bin/run.js'),
        env,
      });
      for (const path of Object.values(env)) rmSync(path, { recursive: true, force: true });
      const loaded = execFileSync(program, { env: { LD_TRACE_LOADED_OBJECTS: '1' }, encoding: 'utf8' });
      assert.ok(loaded.includes(`=> ${folder}/build/Release/liblanescope-functions.so`), loaded);
    });
  }

  it('refuses a path that the loader would split', async () => {
    assertRefusal(await cflagsOf(copyPackage(join(tempFolder(), 'a:b'))), 1, /cannot hold a colon/);
  });

  it('says how to rebuild in a build without NVTX, and prints no flags', async () => {
    const run = await cflagsOf(copyPackage(tempFolder(), NVTX_PARTS));
    assertRefusal(run, 1, /built without NVTX headers.*npm rebuild/);
    assert.equal(run.stdout, '');
  });

  it('refuses a switch that is neither on nor off', async () => {
    assertRefusal(await lanescope(['cflags'], { env: { LANESCOPE_FUNCTIONS_STD: 'maybe' } }), 2, /Set it to 1 or 0/);
  });
});
