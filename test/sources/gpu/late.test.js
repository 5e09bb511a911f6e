// GPUs and drivers that come after the session has started. Each waits for a timer, so all run side by side.

import assert from 'node:assert/strict';
import { resolveOptions } from '../../../dist/src/settings/options.js';
import { SourceOutput } from '../../../dist/src/sampling/source-output.js';
import { AmdFeed } from '../../../dist/src/sources/amd/amd-feed.js';
import { Connection } from '../../../dist/src/sources/nvidia/connection.js';
import { Scan } from '../../../dist/src/sources/nvidia/scan.js';
import { now, SECOND } from '../../../dist/src/support/time.js';
import { amdCard } from '../../support/amd.js';
import { sample } from '../../support/batches.js';
import { eventually } from '../../support/cli.js';
import { writeTree } from '../../support/files.js';
import { act, current, inTurn, isUp, messagesOf, sampleNvidia } from '../../support/gpu.js';
import { needNvml, StandInNvml } from '../../support/nvml.js';
import { startServe } from '../../support/serve.js';

const [FIRST, SECOND_GPU] = [0, 1].map(StandInNvml.address);
const AMD_FILES = { gpu_busy_percent: '12\n' };
const areUp =
  (...devices) =>
  (collected) =>
    devices.every((device) => isUp(collected, device) === 1);
const awaited = (collected) => current(collected, 'gpu_waiting_info').map(({ labels }) => labels.device);

async function slowStart(knobs, device) {
  const nvml = new StandInNvml({ gpus: 2, ...knobs });
  const options = {
    source: 'nvidia,amd',
    sysfs: amdCard(AMD_FILES).sysfs,
    procfs: nvml.procfs(),
    module: 'utilization',
  };
  const until = inTurn(
    (each) => areUp('0000:03:00.0')(each) && awaited(each).includes(device),
    areUp(FIRST, SECOND_GPU),
  );
  const collected = await sampleNvidia(nvml, until, options);
  assert.deepEqual([awaited(collected), messagesOf(collected, 'lost'), nvml.get(0, 'inits')], [[], [], 1]);
}

async function lateNvidiaGpu(knobs, hasProcfs) {
  const nvml = new StandInNvml(knobs);
  const procfs = hasProcfs ? nvml.procfs() : undefined;
  const arrive = () => (nvml.set(0, { gpuCount: 2 }), nvml.procfs(procfs));
  const collected = await sampleNvidia(nvml, inTurn(areUp(FIRST), act(arrive), areUp(FIRST, SECOND_GPU)), {
    procfs,
    module: 'power',
  });
  assert.equal(collected.last('gpu_energy_joules_total', { device: FIRST }), 9876.5);
  assert.deepEqual([messagesOf(collected, 'lost'), nvml.get(0, 'inits')], [[], 2]);
}

const CASES = {
  async 'serve finds both drivers when they load after it'() {
    const nvml = new StandInNvml({ initStatus: 9 });
    const sysfs = writeTree({ 'class/drm/version': '' });
    const env = { LD_LIBRARY_PATH: nvml.library.replace(/[^/]*$/, '') };
    const serve = await startServe(['--simulate', '--module=utilization,temperature', `--sysfs=${sysfs}`], { env });
    try {
      await serve.scrapeUntil((scrape) => scrape.all('lanescope_source_up').length > 0);
      nvml.set(0, { initStatus: 0 });
      amdCard(AMD_FILES, { sysfs });
      const scrape = await serve.scrapeUntil((each) => each.all('gpu_utilization_ratio').length === 2, 30);
      assert.deepEqual(
        scrape
          .all('gpu_utilization_ratio')
          .map(({ value }) => value)
          .sort(),
        [0.12, 0.87],
      );
    } finally {
      await serve.stop();
    }
  },
  async 'serve waits for a driver that is its only source, and shows it as down meanwhile'() {
    const nvml = new StandInNvml({ initStatus: 9 });
    const serve = await startServe(['--source=nvidia', `--nvml-library=${nvml.library}`]);
    try {
      const early = await serve.scrapeUntil((scrape) => scrape.all('lanescope_source_up').length > 0);
      assert.ok(early.all('lanescope_source_up').every(({ value }) => value === 0));
      nvml.set(0, { initStatus: 0 });
      await serve.scrapeUntil((scrape) => scrape.all('gpu_utilization_ratio').length === 1, 30);
    } finally {
      await serve.stop();
    }
  },
  'NVML takes 13 s to start, and the other sources do not wait': () => slowStart({ initMs: 13_000 }, 'all'),
  'each NVIDIA GPU takes 6 s to attach, and none is given up': () => slowStart({ attachMs: 6000 }, SECOND_GPU),
  'an NVIDIA GPU joins others, and only the kernel driver lists it': () => lateNvidiaGpu({}, true),
  'an NVIDIA GPU joins others, and only NVML counts it': () => lateNvidiaGpu({ isCountLive: 1 }, false),
  async 'an NVIDIA GPU that was lost at the start is named, and sampled once it answers'() {
    const nvml = new StandInNvml({ gpus: 2 });
    nvml.set(1, { status: 15 });
    const until = inTurn(
      (each) => isUp(each, SECOND_GPU) === 0,
      act(() => nvml.set(1, { status: 0 })),
      areUp(FIRST, SECOND_GPU),
    );
    const collected = await sampleNvidia(nvml, until, { procfs: nvml.procfs(), module: 'power' });
    assert.deepEqual(
      collected.events.map(({ message }) => message),
      [
        `Simulated GPU 1 ${SECOND_GPU} is lost: it has fallen off the bus`,
        `Simulated GPU 1 NVIDIA Stand-in ${SECOND_GPU} is back`,
      ],
    );
  },
  async 'an AMD GPU joins others, with an index of its own'() {
    const { sysfs } = amdCard(AMD_FILES, { address: '0000:04:00.0' });
    const until = inTurn(
      areUp('0000:04:00.0'),
      act(() => amdCard(AMD_FILES, { sysfs })),
      areUp('0000:03:00.0'),
    );
    const collected = await sample({ source: 'amd', sysfs }, until);
    assert.deepEqual(
      current(collected, 'gpu_info').map(({ labels }) => [labels.device, labels.index]),
      [
        ['0000:04:00.0', '0'],
        ['0000:03:00.0', '1'],
      ],
    );
  },
  async 'the amd source is restarted when looking at a late card throws'() {
    let thrown;
    const plan = { sysfs: amdCard({}).sysfs, addresses: [], prepare: () => Promise.reject(new Error('broke')) };
    const feed = new AmdFeed([], plan, new SourceOutput('amd', (error) => (thrown = error)));
    assert.equal((await eventually(() => thrown)).message, 'broke');
    await feed.stop();
  },
};

describe('GPUs that come late, on stand-ins', () => {
  const runs = new Map();
  before(function () {
    needNvml(this);
    for (const [name, run] of Object.entries(CASES))
      runs.set(
        name,
        run().then(
          () => undefined,
          (error) => error,
        ),
      );
  });
  after(() => Promise.all(runs.values()));

  for (const name of Object.keys(CASES)) it(name, async () => assert.ifError(await runs.get(name)));

  it('takes a GPU, or NVML itself, for hung after a minute and not before', async () => {
    for (const knob of ['hang', 'driverHang']) {
      const nvml = new StandInNvml({ [knob]: 1 });
      const options = resolveOptions({ 'nvml-library': nvml.library, procfs: nvml.procfs() });
      const [scan, output] = [new Scan(options), new SourceOutput('nvidia')];
      const connection = new Connection(scan, undefined, { options, output });
      await eventually(() => knob === 'driverHang' || scan.library);
      const saidAfter = (seconds) => {
        connection.update(now() + seconds * SECOND);
        return output.take().events.at(0)?.message ?? connection.problemAt(now() + seconds * SECOND);
      };
      assert.equal(saidAfter(40), undefined);
      const said =
        knob === 'hang'
          ? `GPU 0 ${FIRST} is lost: a call to its driver has not returned in 60 s`
          : 'NVML has not started in 60 s';
      assert.match(saidAfter(61), new RegExp(said));
      await connection.close();
      nvml.set(0, { [knob]: 0 });
      await eventually(() => nvml.get(0, 'inits') === 1 && nvml.get(0, 'held') === 0);
    }
  });
});
