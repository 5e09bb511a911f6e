import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Collected } from '../support/batches.js';
import { assertRefusal, eventually, lanescope, LANESCOPE, start, startLanescope } from '../support/cli.js';
import { ROOT, tempFolder, writeTree } from '../support/files.js';
import { BYTES, readRecording } from '../support/recordings.js';
import { startServe } from '../support/serve.js';
import { tally } from '../support/tally.js';

const SWITCHES = ['-s', 'h3p', '--scenario', 'steady'];
const newPath = () => join(tempFolder(), 'enregistré à midi.arrows');
const hasBatches = async (path, count) => (await readRecording(path)).batches.length >= count;

/** A user's sink that adds up what it is given, and writes that to its target. */
const TALLY_SINK = join(
  writeTree({
    'tally.mjs': `import { writeFileSync } from 'node:fs';
      import { tally } from '${pathToFileURL(join(ROOT, 'test/support/tally.js'))}';
      export default ({ target }, sums = {}) => ({
        write: (batch) => void tally([batch], sums),
        close: () => writeFileSync(target, JSON.stringify(sums)),
      });`,
  }),
  'tally.mjs',
);

describe('lanescope record', () => {
  it('records for a duration, and a replay gives a sink exactly the totals that it got live', async () => {
    const [path, cwd] = [newPath(), tempFolder()];
    const run = await lanescope(
      ['record', ...SWITCHES, '-t', '2', '--duration', '1.5', '-o', path, '--sink', `${TALLY_SINK}=live`],
      { cwd },
    );
    assert.equal(run.status, 0, run.stderr);
    assert.match(run.stderr, /s, [\d,]+ values, [\d.]+ \w?B so far/);
    assert.match(run.stdout, /Simulated switch 0[^]*Port 32[^]*Recording: .*midi.arrows \(\d/);

    const replayed = await lanescope(['replay', path, '--speed', 'max', '--sink', `${TALLY_SINK}=again`], { cwd });
    assert.equal(replayed.status, 0, replayed.stderr);
    const [live, again] = ['live', 'again'].map((name) => JSON.parse(readFileSync(join(cwd, name), 'utf8')));
    assert.ok(live[`${BYTES}["5100:01:00.0","32"]`].total > 1e9);
    assert.deepEqual(again, live);

    const { batches, notice, machine } = await readRecording(path);
    assert.deepEqual(tally(batches), live);
    assert.equal(notice, undefined);
    assert.equal(machine.host, hostname());
    assert.ok(machine.functions.some(({ kind, simulated, depth }) => kind === 'gpu' && simulated && depth === 2));
  });

  it('covers an application, passes on its status, and numbers its default file', async () => {
    const cwd = writeTree({ 'recording1.arrows': 'older' });
    const app = 'console.log(String(process.hrtime.bigint())); process.exit(3)';
    const run = await lanescope(['record', ...SWITCHES, '--', process.execPath, '-e', app], { cwd });
    assert.equal(run.status, 3, run.stderr);
    const windows = new Collected((await readRecording(join(cwd, 'recording2.arrows'))).batches).windows(BYTES);
    assert.ok(windows[0].start < parseInt(run.stdout) && parseInt(run.stdout) < windows.at(-1).end);
  });

  it('ends properly on Ctrl-C', async () => {
    const path = newPath();
    const run = startLanescope(['record', ...SWITCHES, '-o', path]);
    await eventually(() => hasBatches(path, 1));
    assert.equal((await run.stop('SIGINT')).status, 0);
    assert.match(run.stdout, /Recording: /);
    assert.equal((await readRecording(path)).notice, undefined);
  });

  it('loses under a second to kill -9, and the file opens with a notice', async () => {
    const path = newPath();
    const run = startLanescope(['record', ...SWITCHES, '-o', path]);
    await eventually(() => hasBatches(path, 8));
    const killedAt = Number(process.hrtime.bigint());
    await run.stop('SIGKILL');
    const lastEnd = new Collected((await readRecording(path)).batches).windows(BYTES).at(-1).end;
    assert.ok(killedAt - lastEnd < 1e9, `lost ${(killedAt - lastEnd) / 1e9} s`);
    const report = await lanescope(['report', path]);
    assert.equal(report.status, 0);
    assert.match(report.stderr, /cut short/);
    assert.match(readFileSync(path.replace('.arrows', '.html'), 'utf8'), /cut short/);
  });

  describe('when the file cannot grow', () => {
    /** A limit on file size fails a write part-way, as a full disk does. */
    const startLimited = (args) => start('prlimit', ['--fsize=250000:unlimited', process.execPath, LANESCOPE, ...args]);

    it('keeps its whole batches, feeds the other sinks, and exits with 1', async () => {
      const [path, sums] = [newPath(), join(tempFolder(), 'sums')];
      const run = startLimited(['record', ...SWITCHES, '-o', path, '--sink', `${TALLY_SINK}=${sums}`]);
      await eventually(() => /Cannot write to .*: file too large/.test(run.stderr));
      assert.equal((await run.stop()).status, 1);
      assert.match(run.stderr, /lacks some of these samples/);
      const key = `${BYTES}["5100:01:00.0","0"]`;
      assert.ok(
        JSON.parse(readFileSync(sums, 'utf8'))[key].count > tally((await readRecording(path)).batches)[key].count,
      );
    });

    it('counts the failures, and goes on when there is room again', async () => {
      const path = newPath();
      const run = startLimited(['record', ...SWITCHES, '-o', path]);
      await eventually(() => /Cannot write/.test(run.stderr));
      assert.match((await readRecording(path)).notice, /cut short/);
      execFileSync('prlimit', [`--pid=${run.child.pid}`, '--fsize=unlimited']);
      const failures = async () =>
        new Collected((await readRecording(path)).batches).last('lanescope_sink_failures_total', { sink: 'file' });
      await eventually(failures);
      await run.stop();
      const { batches, notice } = await readRecording(path);
      const read = new Collected(batches);
      assert.equal(notice, undefined);
      assert.ok(read.events.some(({ message }) => /lacks samples from here.*file too large/.test(message)));
    });

    it('refuses a disk that is full from the start', async () => {
      const run = await lanescope(['record', ...SWITCHES, '-o', '/dev/full', '--force']);
      assertRefusal(run, 1, /no space left on device/);
    });
  });

  it('overwrites only with --force, and only once it can sample', async () => {
    const path = join(writeTree({ old: 'precious' }), 'old');
    assertRefusal(await lanescope(['record', ...SWITCHES, '-o', path]), 1, /exists.*--force/);
    assertRefusal(await lanescope(['record', ...SWITCHES, '-p', '7', '-o', path, '--force']), 2, /port/);
    assert.equal(readFileSync(path, 'utf8'), 'precious');
    assert.equal((await lanescope(['record', ...SWITCHES, '-o', path, '--force', '--duration', '100ms'])).status, 0);
    assert.ok(await hasBatches(path, 1));
  });

  it('refuses wrong usage before it makes a file', async () => {
    const path = newPath();
    const record = (...args) => lanescope(['record', ...SWITCHES, '-o', path, ...args]);
    assertRefusal(await record('--duration', '0'), 2, /out of range/);
    assertRefusal(await record('--duration', 'soon'), 2, /not a time/);
    assertRefusal(await record('--', './no-such-app'), 1, /no such program/);
    assertRefusal(await lanescope(['record', '-o', join(path, 'deeper')]), 1, /no folder/);
    assert.equal(existsSync(path), false);
  });
});

describe('--sink file', () => {
  it('records from serve, with the topology, and never overwrites', async () => {
    const path = newPath();
    const serve = await startServe([...SWITCHES, '--sink', `file=${path}`]);
    await eventually(() => hasBatches(path, 2)).finally(() => serve.stop());
    const { notice, machine } = await readRecording(path);
    assert.equal(notice, undefined);
    assert.ok(machine.functions.some(({ simulated }) => simulated));

    const before = readFileSync(path);
    const again = (sink) => lanescope(['record', ...SWITCHES, '--sink', sink], { cwd: tempFolder() });
    assertRefusal(await again(`file=${path}`), 1, /it exists/);
    assertRefusal(await again('file'), 2, /needs a path/);
    assert.deepEqual(readFileSync(path), before);
  });
});
