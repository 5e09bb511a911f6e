import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Collected } from '../support/batches.js';
import { assertRefusal, eventually, lanescope, startLanescope } from '../support/cli.js';
import { tempFolder, writeTree } from '../support/files.js';
import {
  BEGAN_DATE,
  BYTES,
  FIXTURE,
  playTables,
  readRecording,
  steadyValue,
  switchTable,
  writeRecording,
} from '../support/recordings.js';
import { scrape } from '../support/serve.js';

describe('lanescope replay', () => {
  const machine = { host: 'elsewhere', functions: [] };
  let path;
  before(async () => (path = await writeRecording(playTables([switchTable()], 20, steadyValue), { machine })));

  it('shows the live view, with the times of the recording', async () => {
    const run = await lanescope(['replay', path, '--speed', 'MAX', '--json']);
    assert.equal(run.status, 0, run.stderr);
    assert.match(run.stdout.split('\n')[0], /2026-03-01T14:30:01/);
    assert.match(run.stdout.trimEnd().split('\n').at(-1), /2026-03-01T14:30:20/);
    assert.match(
      (await lanescope(['replay', path, '--speed', 'max', '--sink', 'Watch'])).stdout,
      /1\.00 GB\/s.*Port 16/,
    );
  });

  it('is no faster than its speed', async () => {
    const began = performance.now();
    assert.equal((await lanescope(['replay', path, '--speed', '10x'])).status, 0);
    assert.ok(performance.now() - began > 2000);
  });

  it('waits for a slow sink, which gets every batch', async () => {
    const cwd = writeTree({
      'slow.mjs': `import { appendFileSync } from 'node:fs';
        export default () => ({ write: () => new Promise((done) => setTimeout(done, 10, appendFileSync('seen', '.'))) });`,
    });
    const run = await lanescope(['replay', path, '--speed', 'max', '--sink', './slow.mjs'], { cwd });
    assert.deepEqual([run.status, run.stderr, readFileSync(join(cwd, 'seen'), 'utf8').length], [0, '', 100]);
  });

  it('cuts a part into a new recording, which keeps the machine and the wall clock', async () => {
    const part = join(tempFolder(), 'part.arrows');
    await lanescope([
      'replay',
      path,
      '--speed',
      'max',
      '--from',
      '5',
      '--to',
      '6',
      '-p',
      '16',
      '--sink',
      `file=${part}`,
    ]);
    const read = await readRecording(part);
    const windows = new Collected(read.batches).windows(BYTES);
    assert.deepEqual([windows.length, windows[0].value, read.machine], [100, 501e7, machine]);
    assert.equal(Math.round((windows[0].start + read.batches[0].wallClockOffset) / 1e6), Date.parse(BEGAN_DATE) + 5000);
  });

  it('serves Prometheus each series once, and stops on Ctrl-C', async () => {
    const run = startLanescope([
      'replay',
      FIXTURE,
      '--speed',
      '0.1',
      '--sink',
      'prometheus=127.0.0.1:0',
      '--sink',
      `file=${tempFolder()}/copy`,
    ]);
    const { lines } = await eventually(async () => {
      const scraped = await scrape(/metrics on (\S+)/.exec(run.stderr)[1]);
      return scraped.value(BYTES, { port: 32 }) > 0 && scraped;
    });
    assert.equal((await run.stop('SIGINT')).status, 0);
    const series = lines.map(({ name, labels }) => name + JSON.stringify(labels));
    assert.equal(new Set(series).size, series.length);
    assert.deepEqual(
      lines.filter(({ name }) => name === 'lanescope_sink_failures_total').map(({ labels }) => labels.sink),
      ['prometheus', 'file', 'log'],
    );
  });

  it('refuses what cannot work', async () => {
    assertRefusal(await lanescope(['replay', path, '--speed', '0']), 2, /not a speed/);
    assertRefusal(await lanescope(['replay', path, '--sink', 'nowhere']), 2, /Unknown sink/);
    assertRefusal(await lanescope(['replay', path, '--sink', 'nvtx', '--speed', '2']), 2, /--speed 1/);
    assertRefusal(
      await lanescope(['replay', path, '--speed', '0.001', '-s', 'net']),
      1,
      /no source "net". It has: h3p/,
    );
  });
});
