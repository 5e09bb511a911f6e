import assert from 'node:assert/strict';
import { join } from 'node:path';
import { start } from '../support/cli.js';
import { ROOT, writeTree } from '../support/files.js';

const IMPORTS = `
  import { once } from 'node:events';
  import { isMainThread, parentPort, Worker } from 'node:worker_threads';
  import { addon } from ${JSON.stringify(join(ROOT, 'dist/src/native/addon.js'))};`;

async function assertEndsCleanly(source) {
  const program = join(writeTree({ 'program.mjs': IMPORTS + source }), 'program.mjs');
  const { status, signal, stderr } = await start(process.execPath, [program]).finished;
  assert.deepEqual({ status, signal, stderr }, { status: 0, signal: null, stderr: '' });
}

describe('the addon, when JavaScript ends', () => {
  it('drops a result that arrives as the program ends', () =>
    assertEndsCleanly(`
      process.on('exit', () => {
        addon().readFiles(['/proc/self/stat']);
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
      });`));

  it('lets a worker be terminated in the middle of its calls', () =>
    assertEndsCleanly(`
      if (isMainThread) {
        for (let round = 0; round < 10; round++) {
          const worker = new Worker(new URL(import.meta.url));
          await once(worker, 'message');
          await worker.terminate();
        }
      } else {
        setInterval(() => undefined, 1000);
        const paths = Array(50).fill('/proc/self/stat');
        const read = () => addon().readFiles(paths).then(read);
        for (let i = 0; i < 8; i++) read();
        setTimeout(() => parentPort.postMessage('busy'), 20);
      }`));
});
