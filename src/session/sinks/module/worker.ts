// The thread in which a user's sink runs.

import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import type { Sink, SinkFactory } from '../../../model/sink.js';
import { messageOf } from '../../../support/errors.js';
import { BatchUnpacker, type Report, type Request, type WorkerSetup } from './messages.js';

const { specifier, parent, target, execPath } = workerData as WorkerSetup;
process.execPath = execPath;
const port = parentPort as MessagePort;
const tell = (report: Report): void => port.postMessage(report);
const unpacker = new BatchUnpacker();
let sink: Sink;

async function start(): Promise<void> {
  const { default: exported } = (await import(import.meta.resolve(specifier, parent))) as { default?: unknown };
  if (typeof exported !== 'function') throw new Error('its default export must be a function that returns the sink.');
  const made = (await (exported as SinkFactory)({
    target,
    log: (message: unknown) => tell({ kind: 'log', message: messageOf(message) }),
    countFailure: () => tell({ kind: 'failure' }),
  })) as Partial<Sink> | undefined;
  if (typeof made?.write !== 'function') throw new Error('its default export must return an object with write(batch).');
  sink = made as Sink;
}

async function close(): Promise<void> {
  try {
    await sink.close?.();
  } finally {
    // A worker's output goes by way of the main thread, and what is still waiting would be lost.
    await Promise.all([process.stdout, process.stderr].map((out) => new Promise((resolve) => out.write('', resolve))));
  }
}

async function answer(work: () => void | Promise<void>): Promise<void> {
  try {
    await work();
    tell({ kind: 'done' });
  } catch (error) {
    tell({ kind: 'done', error: messageOf(error) });
  }
}

const tellStray = (error: unknown): void => tell({ kind: 'stray-error', message: messageOf(error) });
process.on('uncaughtException', tellStray).on('unhandledRejection', tellStray);
port.on('message', (request: Request) => {
  void answer(request.kind === 'close' ? close : () => sink.write(unpacker.unpack(request.batch)));
});
await answer(start);
