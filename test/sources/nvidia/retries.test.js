import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { eventually, start } from '../../support/cli.js';
import { ROOT } from '../../support/files.js';
import { buildStandIn, needNvml, StandInNvml } from '../../support/nvml.js';

/** For each number that it is sent, it looks for GPUs that many times, as a session's retries do. */
const RETRIER = `
  import { resolveOptions } from './dist/src/settings/options.js';
  import nvidia from './dist/src/sources/nvidia/index.js';
  const look = () => nvidia.discover(resolveOptions({ 'nvml-library': process.argv[1] }));
  for await (const times of process.stdin) {
    await Promise.all(Array.from({ length: Number(times) }, look));
    console.log('looked');
  }`;

describe('nvidia: trying a hung driver again, against a stand-in NVML', () => {
  let run;
  afterEach(() => run?.stop('SIGKILL'));
  before(function () {
    needNvml(this);
  });

  for (const [what, knobs] of [
    ['one of two GPUs hangs', { hang: 1 }],
    ['NVML hangs as it starts', { driverHang: 1 }],
  ]) {
    it(`adds no thread and no exit handler while ${what}`, async () => {
      const nvml = new StandInNvml({ gpus: 2, hasGpm: 0 });
      nvml.set(0, knobs);
      run = start(process.execPath, ['--input-type=module', '-e', RETRIER, nvml.library], {
        cwd: ROOT,
        stdio: 'pipe',
        env: { LD_PRELOAD: buildStandIn('count-exit-handlers.cpp') },
      });
      const count = (line) => run.stdout.split('\n').filter((each) => each === line).length;
      const threads = () => readdirSync(`/proc/${run.child.pid}/task`).length;
      const look = (times, round) => (run.child.stdin.write(`${times}`), eventually(() => count('looked') === round));
      await look(1, 1);
      const [handlers, stuck] = [count('exit handler'), threads()];
      await look(10, 2);
      assert.ok(handlers > 0);
      assert.equal(count('exit handler'), handlers);
      // One more may be the first look's attempt to let go of the driver.
      await eventually(() => threads() <= stuck + 1 && nvml.get(0, 'held') <= 1, 10);
      run.child.stdin.end();
      assert.equal((await run.finished).status, 0, run.stderr);
    });
  }
});
