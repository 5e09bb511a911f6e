import assert from 'node:assert/strict';
import { resolveOptions } from '../../../dist/src/settings/options.js';
import amd from '../../../dist/src/sources/amd/index.js';
import nvidia from '../../../dist/src/sources/nvidia/index.js';
import { Absent } from '../../../dist/src/support/errors.js';
import { amdCard, trap } from '../../support/amd.js';
import { sample } from '../../support/batches.js';
import { act, hasAll, inTurn, sampleNvidia } from '../../support/gpu.js';
import { needNvml, StandInNvml } from '../../support/nvml.js';

const [FIRST, SECOND] = [0, 1].map(StandInNvml.address);
const isAllExcluded = (error) =>
  error instanceof Absent && /Every \w+ GPU is left out by --exclude/.test(error.message);

function devicesOf({ batches }) {
  const series = batches.flatMap(({ tables }) => tables.flatMap((table) => [...table.series, ...table.info]));
  return [...new Set(series.flatMap(({ labels }) => labels.device ?? []))];
}

describe('--exclude, on stand-in GPUs', () => {
  before(function () {
    needNvml(this);
  });

  for (const exclude of [SECOND, '21:00.0', '*:2?:00.*', 'GPU1']) {
    it(`makes no call to an NVIDIA GPU named ${exclude}, so that it may hang`, async () => {
      const nvml = new StandInNvml({ gpus: 2 });
      nvml.set(1, { hang: 1 });
      const collected = await sampleNvidia(nvml, hasAll([['gpu_nvlink_up']]), { exclude, procfs: nvml.procfs() });
      assert.deepEqual([devicesOf(collected), nvml.get(1, 'calls')], [[FIRST], 0]);
    });
  }

  for (const exclude of ['gpu-STAND-IN-1', '*in-1', SECOND]) {
    it(`asks an NVIDIA GPU only who it is, where that alone tells ${exclude}, and counts no XID of it`, async () => {
      const nvml = new StandInNvml({ gpus: 2, processes: 1 });
      nvml.set(0, { xidsOf: 1 });
      nvml.raiseXids(0, 79);
      const until = inTurn(
        () => nvml.get(0, 'xids') === 0,
        act(() => undefined),
        act(() => (nvml.set(0, { xidsOf: 0 }), nvml.raiseXids(0, 13))),
        hasAll([['gpu_xid_errors_total']]),
      );
      const collected = await sampleNvidia(nvml, until, { exclude });
      // Its handle, name, UUID and address.
      assert.deepEqual([devicesOf(collected), nvml.get(1, 'calls')], [[FIRST], 4]);
      assert.deepEqual(collected.windows('gpu_xid_errors_total', { code: 79 }), []);
      assert.deepEqual(
        collected.events.filter(({ labels }) => labels.reason).map(({ labels }) => labels),
        exclude === SECOND ? [] : [{ reason: 'excluded', device: SECOND }],
      );
    });
  }

  for (const [exclude, starts] of [
    ['NVIDIA Stand-in', 1],
    ['*stand*', 1],
    ['gpu?', 0],
  ]) {
    it(`finds nothing when ${exclude} names every NVIDIA GPU, and does not start NVML to look again`, async () => {
      const nvml = new StandInNvml({ gpus: 2 });
      const options = resolveOptions({ 'nvml-library': nvml.library, procfs: nvml.procfs(), exclude: [exclude] });
      for (let look = 0; look < 2; look++) await assert.rejects(nvidia.discover(options), isAllExcluded);
      assert.deepEqual([nvml.get(0, 'inits'), nvml.get(0, 'held')], [starts, 0]);
    });
  }

  for (const exclude of ['0000:04:00.0', '04:*', 'card4', 'gpu1', '8f2c55aa', 'Made-up Radeon', '*radeon']) {
    it(`reads no value of an AMD GPU named ${exclude}`, async () => {
      const { sysfs } = amdCard({ gpu_busy_percent: '12\n' });
      const files = { product_name: 'Made-up Radeon\n', unique_id: '8f2c55aa\n' };
      const { folder } = amdCard(files, { sysfs, address: '0000:04:00.0' });
      const isByPlace = /^(0|card|gpu)/.test(exclude);
      const traps = ['gpu_busy_percent', 'gpu_metrics', ...(isByPlace ? ['unique_id'] : [])].map((file) =>
        trap(folder, file),
      );
      const collected = await sample({ source: 'amd', sysfs, exclude }, hasAll([['gpu_utilization_ratio']]));
      assert.deepEqual(
        traps.filter((wasOpened) => wasOpened()),
        [],
      );
      assert.deepEqual(devicesOf(collected), ['0000:03:00.0']);
    });
  }

  it('finds nothing when every AMD GPU is named', async () => {
    await assert.rejects(amd.discover(resolveOptions({ sysfs: amdCard({}).sysfs, exclude: ['card*'] })), isAllExcluded);
  });
});
