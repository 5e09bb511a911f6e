import { LANESCOPE, start } from '../test/support/cli.js';

const PRINT_USAGE =
  'data:text/javascript,process.on("exit",()=>console.error(JSON.stringify(process.resourceUsage())))';

/** Wall and CPU seconds and peak megabytes of a whole command, and what it printed. */
export async function commandCost(...args) {
  const began = performance.now();
  const { status, stdout, stderr } = await start(process.execPath, ['--import', PRINT_USAGE, LANESCOPE, ...args])
    .finished;
  if (status !== 0) throw new Error(stderr);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split('\n').at(-1));
  return {
    seconds: (performance.now() - began) / 1000,
    cpu: (userCPUTime + systemCPUTime) / 1e6,
    megabytes: (maxRSS * 1024) / 1e6,
    stdout,
  };
}
