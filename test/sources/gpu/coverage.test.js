// Each field of PCP's nvidia agent and of RDC is looked up by its name there, and its value checked.

import assert from 'node:assert/strict';
import amd from '../../../dist/src/sources/amd/index.js';
import nvidia from '../../../dist/src/sources/nvidia/index.js';
import { amdCard, metricsTable } from '../../support/amd.js';
import { sample } from '../../support/batches.js';
import { assertNear } from '../../support/cli.js';
import { current, sampleNvidia } from '../../support/gpu.js';
import { needNvml, StandInNvml } from '../../support/nvml.js';

const [GIB, MIB] = [2 ** 30, 2 ** 20];

function fieldNamed(source, tool, alias) {
  const fields = source.fields.filter(({ aliases }) => aliases?.[tool]?.includes(alias));
  assert.equal(fields.length, 1, `fields that are ${alias}`);
  return fields[0].name;
}

describe("GPU fields: PCP's, against a stand-in NVML", () => {
  const device = StandInNvml.address(1);
  const pid = 1e7;
  let collected;
  const ours = (name) => fieldNamed(nvidia, 'pcp', `nvidia.${name}`);

  before(async function () {
    needNvml(this);
    // The process computes on GPUs 0 and 1, and draws on GPUs 1 and 2. Two others are on GPU 1, one in each list.
    const nvml = new StandInNvml({ gpus: 3, firstPid: pid, busyProcesses: 1 });
    nvml.set(0, { processes: 1, processMemory: 100 * MIB, processUtilization: 50, processMemoryActivity: 25 });
    nvml.set(1, {
      processes: 2,
      graphicsProcesses: 2,
      graphicsOffset: -1,
      processMemory: 200 * MIB,
      processUtilization: 75,
      processMemoryActivity: 50,
    });
    nvml.set(2, { graphicsProcesses: 1, processMemory: 400 * MIB, processUtilization: 25, processMemoryActivity: 100 });
    const until = (each) => each.last('gpu_process_all_seconds_total', { pid }) > 1.5;
    collected = await sampleNvidia(nvml, until, { allFields: true });
  });

  const descriptions = {
    gpuid: ['index', '1'],
    cardname: ['model', 'NVIDIA Stand-in'],
    carduuid: ['uuid', 'GPU-stand-in-1'],
    busid: ['device', device],
  };
  for (const [name, [label, text]] of Object.entries(descriptions)) {
    it(name, () => assert.equal(current(collected, ours(name))[1].labels[label], text));
  }

  // `each` is a gauge's value. A sum rises by `perSecond`, or by 1 with each reading.
  const ofProcess = (prefix, labels, memory, gpuactive, memactive, more) => [
    ...Object.entries({ memused: memory * MIB, gpuactive, memactive, running: 1, ...more }).map(([name, each]) => [
      prefix + name,
      labels,
      { each },
    ]),
    [`${prefix}memaccum`, labels, { perSecond: memory * MIB }],
    [`${prefix}time`, labels, { perSecond: 1 }],
    [`${prefix}samples`, labels, {}],
  ];
  const ofCard = {
    fanspeed: 0.55,
    perfstate: 2,
    gpuactive: 0.87,
    memactive: 0.41,
    memused: 30 * GIB,
    memtotal: 80 * GIB,
    memfree: 49 * GIB,
    energy: 9876.5,
    power: 412.5,
    nprocs: 3,
  };
  const sums = { gpuutilaccum: 0.87, memutilaccum: 0.41, memusedaccum: 30 * GIB };
  const rows = [
    ['numcards', {}, { each: 3 }],
    ['temperature', { device, sensor: 'gpu' }, { each: 61 }],
    ...Object.entries(ofCard).map(([name, each]) => [name, { device }, { each }]),
    ['samples', { device }, {}],
    ...Object.entries(sums).map(([name, perSecond]) => [name, { device }, { perSecond }]),
    ...ofProcess('proc.', { device, pid }, 200, 0.75, 0.5),
    ...ofProcess('proc.all.', { pid }, 700, 1.5, 1.75, { gpulist: 0b111, ngpus: 3 }),
    ...ofProcess('proc.compute.', { pid }, 300, 1.25, 0.75, { gpulist: 0b011, ngpus: 2 }),
    ...ofProcess('proc.graphics.', { pid }, 600, 1, 1.5, { gpulist: 0b110, ngpus: 2 }),
  ];
  for (const [name, labels, { each, perSecond }] of rows) {
    it(name, () => {
      const windows = collected.measured(ours(name), labels);
      const [first, last] = [windows[0], windows.at(-1)];
      if (each !== undefined) assert.equal(last.value, each);
      else if (perSecond) assertNear(((last.value - first.value) * 1e9) / (last.end - first.end), perSecond, 0.1);
      else assert.deepEqual([first.value, last.value], [1, windows.length]);
    });
  }

  it('has no other PCP names', () => {
    const declared = nvidia.fields.flatMap(({ aliases }) => aliases?.pcp ?? []);
    const checked = [...Object.keys(descriptions), ...rows.map(([name]) => name)].map((name) => `nvidia.${name}`);
    assert.deepEqual(declared.sort(), checked.sort());
    assert.equal(checked.length, 54);
  });
});

describe("GPU fields: RDC's, against a made-up card", () => {
  const blocks = 'umc sdma gfx mmhub athub pcie_bif hdp xgmi_wafl df smn sem mp0 mp1 fuse mca vcn jpeg ih mpio'.split(
    ' ',
  );
  const links = [0, 1, 2, 3, 4, 5, 6, 7];
  const rows = [
    ['GPU_CLOCK', { clock: 'graphics' }, 2100e6],
    ['MEM_CLOCK', { clock: 'memory' }, 1300e6],
    ['GPU_TEMP', { sensor: 'junction' }, 55],
    ['MEMORY_TEMP', { sensor: 'memory' }, 48],
    ['POWER_USAGE', {}, 612],
    ['GPU_UTIL', {}, 0.93],
    ['GPU_MEMORY_ACTIVITY', {}, 0.35],
    ['GPU_MEMORY_USAGE', {}, 5 * GIB],
    ['GPU_MEMORY_TOTAL', {}, 192 * GIB],
    ['PCIE_RX', { direction: 'receive' }, 4000 * 256],
    ['PCIE_TX', { direction: 'transmit' }, 1000 * 256],
    // Both directions, from pcie_bw. The table's own figure has no agreed unit, and must not get in.
    ['PCIE_BANDWIDTH', {}, 5000 * 256],
    ['ECC_CORRECT_TOTAL', { severity: 'corrected' }, 2071],
    ['ECC_UNCORRECT_TOTAL', { severity: 'uncorrected' }, 171],
    ...blocks.flatMap((block, index) => [
      [`ECC_${block.toUpperCase()}_CE`, { block, severity: 'corrected' }, 100 + index],
      [`ECC_${block.toUpperCase()}_UE`, { block, severity: 'uncorrected' }, index],
    ]),
    ...links.flatMap((link) => [
      [`XGMI_${link}_READ_KB`, { link }, (10 + link) * 1024],
      [`XGMI_${link}_WRITE_KB`, { link }, (20 + link) * 1024],
    ]),
  ];
  const ours = (name) => fieldNamed(amd, 'rdc', `RDC_FI_${name}`);
  let collected;

  before(async () => {
    const traffic = { read: links.map((link) => 10 + link), write: links.map((link) => 20 + link), bandwidth: 18 };
    const { sysfs } = amdCard({
      gpu_metrics: metricsTable('1.5', {
        hotspot: 55,
        mem: 48,
        power: 612,
        gfx: 93,
        umc: 35,
        gfxclk: 2100,
        uclk: 1300,
        ...traffic,
      }),
      mem_info_vram_used: `${5 * GIB}\n`,
      mem_info_vram_total: `${192 * GIB}\n`,
      pcie_bw: '4000 1000 256\n',
      ...Object.fromEntries(
        blocks.map((block, index) => [`ras/${block}_err_count`, `ue: ${index}\nce: ${100 + index}\n`]),
      ),
    });
    const until = (each) =>
      ['GPU_UTIL', 'GPU_TEMP', 'PCIE_RX', 'ECC_CORRECT_TOTAL'].every((name) => each.measured(ours(name)).length > 0);
    collected = await sample({ source: 'amd', sysfs, module: 'all,pcie-estimate' }, until);
  });

  for (const [name, labels, value] of rows) {
    it(name, () => {
      const matching = current(collected, ours(name)).filter((series) =>
        Object.entries(labels).every(([key, is]) => series.labels[key] === `${is}`),
      );
      assert.equal(
        matching.reduce((sum, series) => sum + collected.last(ours(name), series.labels), 0),
        value,
      );
    });
  }

  it('has no other RDC names', () => {
    const declared = amd.fields.flatMap(({ aliases }) => aliases?.rdc ?? []);
    assert.deepEqual(declared.sort(), rows.map(([name]) => `RDC_FI_${name}`).sort());
  });
});
