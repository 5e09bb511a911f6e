// Each DCGM field that we have is looked up by its name there, and its value checked.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { resolveOptions } from '../../../dist/src/settings/options.js';
import nvidia from '../../../dist/src/sources/nvidia/index.js';
import { assertNear } from '../../support/cli.js';
import { ROOT } from '../../support/files.js';
import { act, assertValues, current, hasAll, inTurn, isUp, messagesOf, sampleNvidia } from '../../support/gpu.js';
import { needNvml, StandInNvml } from '../../support/nvml.js';

const GIB = 2 ** 30;
const SM = 'gpu_sm_activity_ratio';
const fieldsNamed = (name) => nvidia.fields.filter(({ aliases }) => aliases?.dcgm?.includes(`DCGM_FI_${name}`));

const VALUES = [
  ['DEV_SM_CLOCK', 1740e6, { clock: 'sm' }],
  ['DEV_MEM_CLOCK', 2619e6, { clock: 'memory' }],
  ['DEV_GPU_TEMP', 61, { sensor: 'gpu' }],
  ['DEV_MEMORY_TEMP', 72, { sensor: 'memory' }],
  ['DEV_PCIE_REPLAY_COUNTER', 7, { type: 'replay' }],
  ['DEV_XID_ERRORS', 1, { code: 31 }],
  ['DEV_CORRECTABLE_REMAPPED_ROWS', 142, { severity: 'corrected' }],
  ['DEV_UNCORRECTABLE_REMAPPED_ROWS', 143, { severity: 'uncorrected' }],
  ['DEV_ECC_SBE_VOL_TOTAL', 11, { severity: 'corrected' }],
  ['DEV_ECC_DBE_VOL_TOTAL', 1, { severity: 'uncorrected' }],
  ...Object.entries({
    ...{ DEV_POWER_USAGE: 412.5, DEV_TOTAL_ENERGY_CONSUMPTION: 9876.5, DEV_VGPU_LICENSE_STATUS: 1 },
    ...{ DEV_GPU_UTIL: 0.87, DEV_MEM_COPY_UTIL: 0.41, DEV_ENC_UTIL: 0.12, DEV_DEC_UTIL: 0.34 },
    ...{ DEV_FB_FREE: 49 * GIB, DEV_FB_USED: 30 * GIB, DEV_FB_RESERVED: GIB },
    ...{ DEV_ROW_REMAP_FAILURE: 0, DEV_ROW_REMAP_PENDING: 1 },
    ...{ PROF_GR_ENGINE_ACTIVE: 0.64, PROF_SM_ACTIVE: 0.22, PROF_SM_OCCUPANCY: 0.23 },
    ...{ PROF_PIPE_TENSOR_ACTIVE: 0.25, PROF_DRAM_ACTIVE: 0.3 },
    ...{ PROF_PIPE_FP64_ACTIVE: 0.31, PROF_PIPE_FP32_ACTIVE: 0.32, PROF_PIPE_FP16_ACTIVE: 0.33 },
  }),
];
const RATES = { PROF_PCIE_RX_BYTES: 1e9, PROF_PCIE_TX_BYTES: 2e9 };

describe("GPU fields: DCGM's, against a stand-in NVML", () => {
  const rows = VALUES.map(([name, value, labels = {}]) => [fieldsNamed(name)[0]?.name, labels, value]);
  let collected;

  before(async function () {
    needNvml(this);
    const nvml = new StandInNvml({
      instanceUtilization: 64,
      vgpuLicensed: 1,
      remapPending: 1,
      generation: 1,
      receiveRate: 1e9,
    });
    nvml.raiseXids(0, 31);
    collected = await sampleNvidia(nvml, hasAll(rows), { allFields: true });
  });

  VALUES.forEach(([name], index) => it(name, () => assertValues(collected, [rows[index]])));
  for (const [name, rate] of Object.entries(RATES))
    it(name, () => assertNear(collected.mean(fieldsNamed(name)[0].name), rate, 0.1));

  it('DEV_NVLINK_BANDWIDTH_TOTAL', () => {
    const rates = fieldsNamed('DEV_NVLINK_BANDWIDTH_TOTAL').map(({ name }) => {
      const [first, last] = [0, -1].map((index) => collected.measured(name).at(index));
      return ((last.value - first.value) * 1e9) / (last.end - first.end);
    });
    assertNear(rates[0] + rates[1], 300e9, 0.1);
  });

  it('has no other DCGM names, and docs/gpus.md has each in a row with our field', () => {
    const declared = new Set(nvidia.fields.flatMap(({ aliases }) => aliases?.dcgm ?? []));
    const checked = [...VALUES.map(([name]) => name), ...Object.keys(RATES), 'DEV_NVLINK_BANDWIDTH_TOTAL'];
    assert.deepEqual([...declared].sort(), checked.map((name) => `DCGM_FI_${name}`).sort());
    const lines = readFileSync(join(ROOT, 'docs/gpus.md'), 'utf8').split('\n');
    for (const name of checked) {
      const row = lines.find((line) => line.startsWith('|') && line.includes(`\`DCGM_FI_${name}\``));
      for (const field of fieldsNamed(name)) assert.ok(row?.includes(`\`${field.name}`), name);
    }
  });

  it('makes no value of GPM samples that are too close together', () => {
    assert.deepEqual([...new Set(collected.measured(SM).map(({ value }) => value))], [0.22]);
  });

  it('has activity for each MIG instance, and no series of a metric that the GPU refuses', async () => {
    const expected = [1, 2].map((id) => [SM, { gpu_instance: id }, 0.22 * id]);
    const found = await sampleNvidia(new StandInNvml({ mig: 1, gpmRefused: 5 }), hasAll(expected), {
      module: 'utilization',
    });
    assertValues(found, expected);
    assert.deepEqual([current(found, SM).length, current(found, 'gpu_tensor_activity_ratio')], [2, []]);
  });

  it('says why a GPU before Hopper has no activity, and has no licence on bare metal nor a reserve on an old driver', async () => {
    const missingOf = async (knobs) =>
      (await nvidia.discover(resolveOptions({ 'nvml-library': new StandInNvml(knobs).library }))).missing;
    const missing = await missingOf({ hasGpm: 0 });
    assert.match(missing.get(SM), /needs a Hopper GPU/);
    assert.match(missing.get('gpu_vgpu_licensed'), /does not offer it/);
    assert.match((await missingOf({ oldDriver: true })).get('gpu_memory_reserved_bytes'), /does not offer it/);
  });

  it('does not take a GPU for lost when only GPM fails', async () => {
    const nvml = new StandInNvml({ instanceUtilization: -999 });
    const until = inTurn(
      (each) => messagesOf(each, 'notice').length > 0,
      act(() => nvml.set(0, { instanceUtilization: 30 })),
      hasAll([[SM]]),
    );
    const found = await sampleNvidia(nvml, until, { module: 'utilization' });
    assert.match(
      found.events.map(({ message }) => message).join('|'),
      /^[^|]*no SM, tensor or DRAM activity: NVML gives error 999$/,
    );
    assert.equal(isUp(found, StandInNvml.address(0)), 1);
  });
});
