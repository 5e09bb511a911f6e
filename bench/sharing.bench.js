// What clients cost the process that samples two simulated switches for them, and how long a takeover takes.

import { setTimeout as sleep } from 'node:timers/promises';
import { openSession } from '../dist/src/index.js';
import { sample } from '../test/support/batches.js';
import { tempFolder } from '../test/support/files.js';
import { startServe } from '../test/support/serve.js';
import { corePercent, threadSeconds } from './process-usage.js';

const RATE = 'pcie_switch_port_receive_bytes_per_second';

async function* clients() {
  const runDir = tempFolder();
  const owner = await startServe(['-s', 'h3p', '--simulate', '--run-dir', runDir], {
    env: { LANESCOPE_SIMULATOR_SWEEP: '0' },
  });
  const sessions = [];
  async function cpuWith(count) {
    while (sessions.length < count) {
      const session = await openSession({ source: 'h3p', simulate: true, interval: 10, runDir });
      sessions.push(session);
      void (async () => {
        for await (const batch of session) void batch;
      })();
    }
    await Promise.all(sessions.splice(count).map((session) => session.close()));
    await owner.scrapeUntil((scrape) => scrape.all('lanescope_switch_clients').every(({ value }) => value === count));
    await sleep(count > 1 ? 15_000 : 2000);
    return corePercent(owner.child.pid, 10, threadSeconds);
  }
  // Sixteen first, so that whatever is left of warming up counts against the clients.
  const [sixteen, one] = [await cpuWith(16), await cpuWith(1)];
  await Promise.all(sessions.map((session) => session.close()));
  await owner.stop();
  const unit = '% of a core';
  yield { name: "The owner's CPU with 1 client at 10 ms", value: one, unit };
  yield { name: "The owner's CPU with 16 clients at 10 ms", value: sixteen, unit };
  yield { name: 'Each further client', value: (sixteen - one) / 15, unit, atMost: 0.5 };
}

async function holeAfterKill() {
  const runDir = tempFolder();
  const owner = await startServe(['-s', 'h3p', '--simulate', '--run-dir', runDir]);
  let killed;
  const run = await sample({ source: 'h3p', simulate: true, device: 0, port: 0, runDir }, async (so) => {
    if (!killed && so.measured(RATE).length > 50)
      killed = await owner.stop('SIGKILL').then(() => Number(process.hrtime.bigint()));
    return so.measured(RATE).at(-1)?.start > killed;
  });
  const windows = run.measured(RATE);
  return Math.max(...windows.slice(1).map(({ start }, index) => start - windows[index].end)) / 1e6;
}

export default async function* figures() {
  yield* clients();
  const holes = [];
  for (let round = 0; round < 5; round++) holes.push(await holeAfterKill());
  yield {
    name: "A client's gap after kill -9 of the owner, worst of 5",
    value: Math.max(...holes),
    unit: 'ms',
    atMost: 1000,
  };
}
