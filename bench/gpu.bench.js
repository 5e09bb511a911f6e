// `serve` over stand-in GPUs. Their calls cost almost nothing, so this is Lanescope's own share, without a driver's.

import { setTimeout as sleep } from 'node:timers/promises';
import { StandInNvml } from '../test/support/nvml.js';
import { startServe } from '../test/support/serve.js';
import { corePercent, median, megabytes } from './process-usage.js';

const GPUS = 8;
const CHURN = 250;

/**
 * @param {StandInNvml} nvml
 * @param {number} processes on each GPU
 */
async function serveGpus(nvml, processes) {
  const serve = await startServe(['--source=nvidia', `--nvml-library=${nvml.library}`]);
  await serve.scrapeUntil((scrape) => scrape.all('gpu_process_memory_bytes').length === GPUS * processes);
  return serve;
}

async function* steady() {
  const serve = await serveGpus(new StandInNvml({ gpus: GPUS, processes: 100, busyProcesses: 100 }), 100);
  await sleep(5000);
  const scraper = setInterval(serve.scrape, 14_000);
  const note = 'stand-in NVML, default interval, two scrapes in 30 s';
  const value = await corePercent(serve.child.pid, 30);
  clearInterval(scraper);
  yield { name: '8 GPUs with 100 processes each: CPU', value, unit: '% of a core', atMost: 3, note };
  yield {
    name: '8 GPUs with 100 processes each: peak memory',
    value: megabytes(serve.child.pid, 'VmHWM'),
    unit: 'MB',
    atMost: 110,
  };
  await serve.stop();
}

async function* churning() {
  const nvml = new StandInNvml({ gpus: GPUS, processes: CHURN, churn: CHURN });
  const serve = await serveGpus(nvml, CHURN);
  const pids = () =>
    Array.from({ length: GPUS }, (_, gpu) => nvml.get(gpu, 'firstPid')).reduce((sum, pid) => sum + pid);
  /** @param {number} processes @returns {Promise<number[]>} its memory each second, until that many have come and gone */
  const watch = async (processes) => {
    const sizes = [];
    for (const first = pids(); pids() - first < processes; await sleep(1000)) {
      if (sizes.length % 5 === 0) await serve.scrape();
      sizes.push(megabytes(serve.child.pid));
    }
    return sizes;
  };
  const before = median((await watch(50_000)).slice(-10));
  const after = median((await watch(100_000)).slice(-10));
  const note = `${before.toFixed(0)} MB, then ${after.toFixed(0)} MB; 2,000 a second, after 50,000 to warm up`;
  yield {
    name: 'Memory after 100,000 processes have come and gone, to before',
    value: after / before,
    unit: 'x',
    atMost: 1.05,
    note,
  };
  await serve.stop();
}

export default async function* figures() {
  yield* steady();
  yield* churning();
}
