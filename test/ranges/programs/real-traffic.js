// `real-traffic.js FILE` sends 200 MB to itself in the range "send", and writes 64 MB to the disk in "write".

import { once } from 'node:events';
import { open } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { range } from '../../../dist/src/annotations/index.js';

const MB = Buffer.alloc(1e6, 'x');
const server = createServer((peer) => peer.resume()).listen(0, '127.0.0.1');
await once(server, 'listening');
const socket = connect(server.address().port, '127.0.0.1');
await once(socket, 'connect');
const file = await open(process.argv[2], 'w');

const phase = (name, work) => range(name, async () => void (await sleep(100), await work(), await sleep(100)));
await phase('send', async () => {
  for (let sent = 0; sent < 200; sent++) await new Promise((resolve) => socket.write(MB, resolve));
  await once(socket.end(), 'close');
});
await phase('write', async () => {
  for (let written = 0; written < 64; written++) await file.write(MB);
  await file.sync();
});
await file.close();
server.close();
