import assert from 'node:assert/strict';
import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { start } from '../support/cli.js';
import { ROOT, tempFolder } from '../support/files.js';
import { needNsys } from '../support/nsys.js';

describe('npm start', () => {
  let env;
  before(function () {
    env = { COLUMNS: '80', PATH: `${dirname(needNsys(this))}:${process.env.PATH}` };
  });
  const demo = (cwd) => start(process.execPath, [join(ROOT, 'scripts/demo.js')], { cwd, env }).finished;

  it('shows one line of progress, and then the answer', async () => {
    const cwd = tempFolder();
    const { status, stdout, stderr } = await demo(cwd);
    assert.equal(status, 0, stderr);
    assert.match(stderr, /^Profiling .* simulated switches\.\.\.\n(lanescope: .*\n)*$/);
    assert.match(stdout, /^\n +range +busiest link[^]*\n"load" spent \d+% of its time[^]*\nReport: /);
    assert.doesNotMatch(stdout, /^(?!Report).{81}/m);
    assert.doesNotMatch(stdout, /Collecting|Generat|\r/);
    assert.ok(existsSync(join(cwd, 'demo.nsys-rep')));
  });

  it('shows why it failed', async () => {
    const cwd = tempFolder();
    mkdirSync(join(cwd, 'demo.nsys-rep'));
    const { status, stderr } = await demo(cwd);
    assert.equal(status, 1);
    assert.match(stderr, /demo\.nsys-rep is a folder/);
  });
});
