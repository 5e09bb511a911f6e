import assert from 'node:assert/strict';
import { join } from 'node:path';
import { eventsOf, outline } from '../support/annotations.js';
import { start } from '../support/cli.js';
import { ROOT } from '../support/files.js';
import { needNsys, profile, readReport, startProfile } from '../support/nsys.js';

const program = (name) => [process.execPath, join(ROOT, 'test/nvtx/programs', name)];
const pick = (events, ...keys) => events.map((event) => keys.map((key) => event[key]));
const seenIn = (stdout) => JSON.parse(/seen=(.*)/.exec(stdout)[1]);

describe('lanescope/nvtx under nsys', () => {
  let report, events;
  const inDomain = (name) => events.filter(({ domain }) => domain === name);

  before(async function () {
    needNsys(this);
    report = await profile(undefined, program('everything.js'));
    events = eventsOf(report);
  });

  it('gives the program the same results as with no profiler', async () => {
    const [node, path] = program('everything.js');
    const alone = seenIn((await start(node, [path]).finished).stdout);
    const results = { returned: 42, thrown: 'thrown', resolved: 'resolved', rejected: 'thrown', unhandled: 'thrown' };
    const expected = { ...results, keepsChild: true, leavesThenable: 'function', pid: 0 };
    assert.deepEqual({ ...alone, pid: 0 }, { ...expected, enabled: false });
    assert.deepEqual({ ...seenIn(report.stdout), pid: 0 }, { ...expected, enabled: true });
  });

  it('nests plain ranges, and closes them on a throw', () => {
    const nested = ['outer', '  disposable', '    pushed', '      innermost', '  throws', '  last', 'outside'];
    assert.deepEqual(outline(inDomain('nesting')), nested);
    assert.deepEqual(new Set(inDomain('nesting').map(({ kind }) => kind)), new Set(['pushed', 'mark']));
  });

  it('lets async ranges overlap, and ends them in the order that they settle', () => {
    const ranges = inDomain('async');
    assert.deepEqual(pick(ranges, 'name').flat(), ['first', 'second', 'manual']);
    const byEnd = ranges.toSorted((a, b) => a.end - b.end);
    assert.deepEqual(pick(byEnd, 'name').flat(), ['first', 'manual', 'second']);
    assert.ok(ranges.at(-1).start < byEnd[0].end);
    assert.ok(byEnd.at(-1).end < inDomain('plain promise')[0].start);
  });

  it('covers the wait of a plain function that returns a promise, in one range from the second call on', () => {
    assert.deepEqual(outline(inDomain('plain promise')), ['wait', 'wait', '  settled', 'wait', '  settled']);
  });

  it('records colours', () => {
    const colors = inDomain('colors').map(({ color }) => color.toString(16));
    const marks = ['ff76b900', 'ff9a9a9a', 'ffff8800', 'ff123456', 'ff0000ff', '80ff0000', 'ff000000'];
    assert.deepEqual(colors, [...marks, 'ff010203', 'ff040506']);
  });

  it('records payloads to the last bit, and categories by name or number', () => {
    assert.deepEqual(pick(inDomain('payloads'), 'int64', 'uint64', 'double'), [
      ['0', null, null],
      ['-3', null, null],
      [null, null, 0.25],
      [null, '-1', null], // SQLite has no unsigned integers
      ['-9223372036854775808', null, null],
      [null, null, 1e30],
    ]);
    const [plain, async] = inDomain('colors').slice(-2);
    assert.deepEqual([plain.int64, plain.category, async.int64, async.categoryId], ['7', 'io', '8', 5]);
  });

  it('keeps names that never repeat, and registers only so many unasked', () => {
    const many = inDomain('many');
    const names = Array.from({ length: 5000 }, (_, i) => `step ${i}`);
    assert.deepEqual(pick(many, 'name').flat(), [...names, 'registered late']);
    assert.deepEqual(pick([many[4095], many[4096], many[5000]], 'isRegistered').flat(), [1, 0, 1]);
  });

  it('keeps any text, and cuts one that is too long', () => {
    const marks = inDomain(null).filter(({ kind }) => kind === 'mark');
    assert.deepEqual(pick(marks, 'name').flat(), [`${'long'.repeat(249)}lon…`, 'größe 大 "quoted" 🙂']);
  });

  it('shares domains and categories among named threads, after earlier workers have ended', () => {
    const shared = inDomain('shared');
    assert.deepEqual(pick(shared, 'name', 'category', 'threadName'), [
      ['one begins', 'one', 'worker one'],
      ['one', 'common', 'worker one'],
      ['two begins', 'two', 'worker two'],
      ['two', 'common', 'worker two'],
      ['main', 'common', 'main loop'],
    ]);
    assert.equal(shared.at(-1).thread, seenIn(report.stdout).pid);
    assert.equal(new Set(shared.map(({ thread }) => thread)).size, 3);
    assert.equal(report.domains.filter((name) => name === 'shared').length, 1);
  });

  it('draws each value of a counter until the next, and the last until the thread ends', () => {
    const rows = Object.assign({}, ...report.groups.map((group) => group.rows));
    assert.deepEqual(rows, {
      'queue depth': [3, 3, -1.5, -1.5, undefined, 7, 7, 9, 9],
      'done by one': [1, 1],
      'done by two': [1, 1],
    });
    assert.ok(report.groups[0].times.at(-1) * 1e9 > inDomain('shared').at(-1).start);
  });

  it('ends the ranges that are open when the program exits', () => {
    assert.deepEqual(outline(inDomain('exit')), ['never ended', '  exits', 'exited']);
  });

  it('survives misuse, keeps ranges paired, and says each problem once', async () => {
    const run = await startProfile(undefined, program('misuse.js')).finished;
    assert.match(run.stdout, /survived/, run.stderr);
    assert.equal(run.status, 0);
    const misused = eventsOf(readReport(run.path)).filter(({ domain }) => domain === 'misuse');
    const inside = ['ended twice', 'next', '  still in next', 'started', 'leaks', '  leaked', 'pops itself'];
    assert.deepEqual(outline(misused), ['outer', ...inside.map((line) => `  ${line}`), '  still in outer', '12']);
    const output = run.stdout + run.stderr;
    assert.deepEqual(output.match(/lanescope: nvtx: A name.*/g), ['lanescope: nvtx: A name must be a string, not 12.']);
    assert.match(output, /A color must be .*, not 'mauve\\x1B\[2J'\.$/m);
    assert.match(output, /pop\(\) was called with no pushed range open/);
  });

  it('starts a capture at a named range', async () => {
    const code = `import { mark, range } from 'lanescope/nvtx';
      mark('before'); range('wanted', () => mark('inside')); mark('after');`;
    const capture = ['--capture-range=nvtx', '--nvtx-capture=wanted', '--capture-range-end=stop'];
    const command = [...capture, process.execPath, '--input-type=module', '-e', code];
    assert.deepEqual(outline(eventsOf(await profile(undefined, command, { cwd: ROOT }))), ['wanted', '  inside']);
  });

  it("shows the example's phases over the switch traffic and the real bytes that belong to them", async () => {
    const example = [process.execPath, join(ROOT, 'examples/training-loop.js')];
    const timeline = await profile('lanescope,--simulate,-s,h3p,net,-i,0,-p,48,-m,throughput,--interface,lo', example);
    const steps = Array(6).fill(['step', '  load', '  compute', '  all-reduce']).flat();
    assert.deepEqual(outline(eventsOf(timeline).filter(({ domain }) => domain === null)), [...steps, 'done']);

    const withRow = (name) => timeline.groups.find(({ rows }) => name in rows);
    assert.equal(new Set(withRow('pretend loss').rows['pretend loss']).size, 6);
    const phases = timeline.ranges.filter(({ text }) => text === 'all-reduce');
    const bytesInPhases = (group) =>
      group
        .windows('Transmit')
        .filter((window) => phases.some(({ start, end }) => window.end > start && window.start < end))
        .reduce((sum, { start, end, value }) => sum + value * (end - start), 0);
    // The phases take 30% of the time, so chance would give about that share.
    const port = withRow('Transmit utilization');
    assert.ok(bytesInPhases(port) > 0.6 * port.area('Transmit'));
    const loopback = timeline.groups.find((group) => group !== port && 'Transmit' in group.rows);
    assert.ok(bytesInPhases(loopback) > 0.8 * 72e6);
  });
});
