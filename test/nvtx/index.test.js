import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from '../functions/support.js';
import { copyPackage, NVTX_PARTS, nvtxHeaders } from '../support/annotations.js';
import { start } from '../support/cli.js';
import { ROOT, tempFolder } from '../support/files.js';

const PROGRAMS = join(import.meta.dirname, 'programs');
const node = (args, options) => start(process.execPath, args, { cwd: ROOT, ...options }).finished;
const evaluate = (code, options) =>
  node(['--input-type=module', '-e', `import * as nvtx from 'lanescope/nvtx'; ${code}`], options);

describe('lanescope/nvtx without nsys', () => {
  it('passes misuse over in silence', async () => {
    const { stdout, stderr, status } = await node([join(PROGRAMS, 'misuse.js')]);
    assert.deepEqual({ stdout, stderr, status }, { stdout: 'survived\n', stderr: '', status: 0 });
  });

  it('loads none of the CLI or the sampler', async () => {
    const copy = copyPackage(tempFolder(), /^(cli|commands|session|sources|sinks|exporters)$/);
    writeFileSync(join(copy, 'build/Release/sampler.node'), 'cannot be loaded');
    const code = 'console.log(process.report.getReport().sharedObjects.filter((path) => /[.]node$/.test(path)).join())';
    const { stdout } = await evaluate(code, { cwd: copy });
    assert.equal(stdout, `${copy}/build/Release/annotations.node\n`);
  });

  it('does nothing in a build without NVTX, and says why only under a profiler', async () => {
    const cwd = copyPackage(tempFolder(), NVTX_PARTS);
    const code = "nvtx.counter('c').set(1); console.log(nvtx.enabled, nvtx.range('r', () => 42))";
    const alone = await evaluate(code, { cwd });
    assert.deepEqual([alone.stdout, alone.stderr], ['false 42\n', '']);
    const profiled = await evaluate(code, { cwd, env: { NVTX_INJECTION64_PATH: 'tool.so' } });
    assert.equal(profiled.stdout, 'false 42\n');
    assert.match(profiled.stderr, /^lanescope: nvtx: No annotations .* without NVTX headers.*npm rebuild.*\n$/);
  });

  it('hands resource names to a stand-in tool', async () => {
    const { program } = build('gcc -shared -fPIC -I "$NVTX" "$SOURCE"', {
      env: { NVTX: nvtxHeaders(), SOURCE: join(PROGRAMS, 'recording-tool.c') },
    });
    const { stdout, stderr } = await evaluate(
      `nvtx.nameResource('device', 1, 'left GPU');
      nvtx.nameResource('context', 0xffff00001000n, 'main');
      nvtx.nameResource('stream', 32, 'copies');
      nvtx.nameResource('stream', -1, 'wrong');`,
      { env: { NVTX_INJECTION64_PATH: program } },
    );
    assert.equal(stdout, 'device 1 left GPU\ncontext 0xffff00001000 main\nstream 0x20 copies\n');
    assert.equal(stderr, "lanescope: nvtx: A resource's id must be a whole number of 64 bits, not -1.\n");
  });
});
