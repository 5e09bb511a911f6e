// `record` of an application with NVTX ranges, for the whole soak, as a client of serve's switches.

import { join } from 'node:path';
import { analyze, compile, programPath } from '../ranges/support.js';
import { eventually, startLanescope } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { MAX_RATE_ERROR, MAX_TOTAL_ERROR, PORT_RATES } from './audit-sink.js';
import { readBack } from './stored.js';

const STEP_MILLISECONDS = 500;
const PHASES = ['load', 'compute', 'all-reduce'];
const PORT = 32;

/** The result is `start`'s, with `checks()`, which waits for its end. */
export async function recordApplication(flags, milliseconds, env) {
  const path = join(tempFolder(), 'application.arrows');
  const steps = Math.floor(milliseconds / STEP_MILLISECONDS);
  const application = [compile(programPath('phases.c')), String(steps), String(STEP_MILLISECONDS)];
  const run = startLanescope(['record', ...flags, '-s', 'h3p', '-i', '0', '-o', path, '--', ...application], {
    env,
    detached: true,
  });
  process.prependListener('exit', () => run.status === undefined && process.kill(-run.child.pid, 'SIGKILL'));

  run.checks = async () => {
    await run.finished;
    if (run.status !== 0) throw new Error(`record left with ${run.status ?? run.signal}: ${run.stderr.slice(-500)}`);
    const [values, { range, link }] = await Promise.all([readBack(path), analyze(path)]);
    const truth = PORT_RATES[PORT].receive;
    const phases = PHASES.map((name) => {
      const { count, seconds } = range(name);
      const { bytes, meanRate, measuredSeconds } = link(name, PORT, 'receive');
      // Where there was no rate, bytes may be missing.
      const isBounded =
        bytes >= truth * measuredSeconds * (1 - MAX_RATE_ERROR) && bytes <= truth * seconds * (1 + MAX_TOTAL_ERROR);
      return { count, isBounded, error: Math.abs(meanRate / truth - 1), measured: measuredSeconds / seconds };
    });
    const found = phases.reduce((sum, { count }) => sum + count, 0);
    const percent = (key, pick) => `${(100 * pick(...phases.map((phase) => phase[key]))).toFixed(2)}%`;
    const text = `record: ${found} of ${steps * PHASES.length} ranges, measured for ${percent('measured', Math.min)} of their time, mean rates within ${percent('error', Math.max)} of the truth, ${values} values read back`;
    return [
      [text, phases.every(({ count, isBounded, error }) => count === steps && isBounded && error <= MAX_TOTAL_ERROR)],
    ];
  };
  // It would refuse to attach to a serve that is stopped.
  await eventually(() => run.stderr.includes('Recording to'));
  return run;
}
