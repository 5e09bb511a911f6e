// Preloaded into a process of the soak: collects its garbage every few seconds, and notes what is still in use.
// Resident memory will not do: it moves by 16 MB when V8 resizes its nursery, which hides any slow leak.

import { appendFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { getHeapCodeStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { isMainThread } from 'node:worker_threads';

const { addon, file, period } = JSON.parse(process.env.SOAK_MEMORY_PROBE);
setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');

if (isMainThread) {
  const allocated = createRequire(import.meta.url)(addon);
  setInterval(() => {
    // Buffers are freed after the collection that finds them.
    collect();
    collect();
    const { heapUsed, arrayBuffers: buffers } = process.memoryUsage();
    // The compiler goes on adding code for many minutes.
    const code = getHeapCodeStatistics();
    const heap = heapUsed - code.code_and_metadata_size - code.bytecode_and_metadata_size;
    const megabytes = { heap: heap / 1e6, native: (allocated() - buffers) / 1e6, buffers: buffers / 1e6 };
    appendFileSync(file, `${JSON.stringify(megabytes)}\n`);
  }, period).unref();
} else {
  // The batches that a sink's thread is done with would count as native memory.
  setInterval(collect, 1000).unref();
}
