// Ranges and counters on one timeline:
//   lanescope profile --simulate --interface lo --trace=nvtx -- node examples/training-loop.js
//
// This only pretends to train. It sleeps through the phases that the simulated switch plays, on the same clock, so the
// two line up without one causing the other. The bytes that it sends to itself over loopback are real.

import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { counter, mark, nameThread, range } from 'lanescope/nvtx';

const STEPS = 6;
const GRADIENT_CHUNKS = 12;
const CHUNK = Buffer.alloc(1_000_000);
// Milliseconds into a step, as in the simulator's scenario "training" or, given that as an argument, "redirected".
const [LOAD_END, COMPUTE_END, STEP_END] = [100, 350, process.argv[2] === 'redirected' ? 590 : 500];

/** @type {() => number} milliseconds on CLOCK_MONOTONIC */
const now = () => Number(process.hrtime.bigint()) / 1e6;
/** @type {(time: number) => Promise<void>} */
const sleepUntil = (time) => sleep(Math.max(time - now(), 0));

const server = createServer((peer) => peer.resume()).listen(0, '127.0.0.1');
await once(server, 'listening');
const socket = connect(/** @type {import('node:net').AddressInfo} */ (server.address()).port, '127.0.0.1');
await once(socket, 'connect');

/** @type {(from: number, to: number) => Promise<void>} */
async function sendGradients(from, to) {
  for (let sent = 1; sent <= GRADIENT_CHUNKS; sent++) {
    await new Promise((resolve) => socket.write(CHUNK, resolve));
    await sleepUntil(from + ((to - from) * sent) / GRADIENT_CHUNKS);
  }
}

/** @type {(began: number) => Promise<void>} */
async function train(began) {
  await range('load', async () => sleepUntil(began + LOAD_END), { color: 'blue' });
  await range('compute', async () => sleepUntil(began + COMPUTE_END), { color: 'green' });
  await range('all-reduce', async () => sendGradients(began + COMPUTE_END, began + STEP_END), { color: 'orange' });
}

nameThread('trainer');
const loss = counter('pretend loss');
const first = Math.ceil(now() / STEP_END) * STEP_END;
await sleepUntil(first);
for (let step = 1; step <= STEPS; step++) {
  loss.set(2 / step);
  await range('step', async () => train(first + (step - 1) * STEP_END), { color: 'gray', payload: step });
}
mark('done');

socket.end();
server.close();
console.log(`Pretended to train for ${STEPS} steps, and sent ${STEPS * GRADIENT_CHUNKS} MB over loopback.`);
