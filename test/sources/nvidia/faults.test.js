import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, start } from '../../support/cli.js';
import { ROOT, tempFolder, writeTree } from '../../support/files.js';
import { act, assertValues, current, hasAll, inTurn, isUp, messagesOf, sampleNvidia } from '../../support/gpu.js';
import { needNvml, StandInNvml } from '../../support/nvml.js';
import { startServe } from '../../support/serve.js';

const [FIRST, SECOND] = [0, 1].map(StandInNvml.address);
const bothUp = (collected) => isUp(collected, FIRST) === 1 && isUp(collected, SECOND) === 1;

function assertNeverFalls(collected, name) {
  const totals = collected.measured(name, { device: FIRST }).map(({ value }) => value);
  assert.ok(totals.length > 1 && totals.every((total, index) => !(total < totals[index - 1])), name);
}

describe('nvidia: faults, against a stand-in NVML', () => {
  before(function () {
    needNvml(this);
  });

  it('keeps a GPU that is off the bus listed as down, with its XID and no gauges, until it is back', async () => {
    const nvml = new StandInNvml({ gpus: 2, processes: 1 });
    const gauges = ['gpu_power_watts', 'gpu_temperature_celsius', 'gpu_clock_hertz', 'gpu_process_memory_bytes'];
    const until = inTurn(
      (collected) => bothUp(collected) && hasAll(gauges.map((name) => [name, { device: FIRST }]))(collected),
      act(() => (nvml.raiseXids(0, 79), nvml.set(0, { status: 15 }))),
      (collected) =>
        isUp(collected, FIRST) === 0 && gauges.every((name) => collected.last(name, { device: FIRST }) === undefined),
      (collected) =>
        collected.last('gpu_xid_errors_total', { code: 79 }) === 1 &&
        collected.last('gpu_power_watts', { device: SECOND }) === 412.5,
      act(() => nvml.set(0, { status: 0 })),
      bothUp,
    );
    const collected = await sampleNvidia(nvml, until);
    assert.match(
      messagesOf(collected, 'lost').join(),
      new RegExp(`^Simulated GPU 0 NVIDIA Stand-in ${FIRST} is lost: it has fallen off the bus$`),
    );
    assert.match(messagesOf(collected, 'restored').join(), new RegExp(`${FIRST} is back`));
  });

  it('counts two XIDs in a row under their own codes, each with a mark and a time', async () => {
    const nvml = new StandInNvml({ gpus: 2 });
    const began = Date.now() / 1000;
    nvml.raiseXids(1, 62, 45, 45, 999);
    const collected = await sampleNvidia(nvml, hasAll([['gpu_xid_last_timestamp_seconds', { code: 'unknown' }]]));
    assertValues(collected, [
      ['gpu_xid_errors_total', { device: SECOND, code: 62 }, 1],
      ['gpu_xid_errors_total', { device: SECOND, code: 45 }, 2],
      ['gpu_xid_errors_total', { device: FIRST }, undefined],
    ]);
    const marks = collected.events.filter(({ kind }) => kind === 'xid');
    assert.deepEqual(
      marks.map(({ device, message }) => [device, message.split(': ').at(-1)]),
      ['XID 62', 'XID 45', 'XID 45', 'XID of unknown code'].map((text) => [SECOND, text]),
    );
    const seen = collected.last('gpu_xid_last_timestamp_seconds', { code: 62 });
    assert.ok(seen >= began && seen <= Date.now() / 1000);
  });

  it('marks the moment at which link errors begin', async () => {
    const nvml = new StandInNvml();
    const until = inTurn(
      hasAll([['gpu_pcie_errors_total']]),
      act(() => nvml.set(0, { replays: 10 })),
      (collected) => messagesOf(collected, 'error-burst').length > 0,
    );
    assert.match(messagesOf(await sampleNvidia(nvml, until), 'error-burst')[0], /PCIe: errors began \(Replay \+3\)/);
  });

  it('goes on serving the other GPU while one hangs, piles up no calls, and still exits', async () => {
    const nvml = new StandInNvml({ gpus: 2, processes: 1 });
    const serve = await startServe(['--source=nvidia', `--nvml-library=${nvml.library}`]);
    await serve.scrapeUntil((scrape) => scrape.all('gpu_process_memory_bytes').length === 2);
    nvml.set(0, { hang: 1 });
    const isSilent = (scrape) =>
      scrape.lines.every(
        ({ name, labels }) => labels.device !== FIRST || !name.startsWith('gpu_') || name === 'gpu_info',
      );
    const first = await serve.scrapeUntil(
      (scrape) => scrape.value('lanescope_source_up', { device: FIRST }) === 0 && isSilent(scrape),
    );
    const stuck = nvml.get(0, 'calls');
    const received = (scrape) => scrape.value('gpu_pcie_receive_bytes_total', { device: SECOND });
    await serve.scrapeUntil((scrape) => received(scrape) > received(first) + 150e9);
    assert.equal(nvml.get(0, 'calls'), stuck);
    assert.match(serve.stderr, new RegExp(`${FIRST} is lost: a read has not returned`));
    assert.equal((await serve.stop()).status, 0);
  });

  it('starts without a GPU that hangs, is lost or is not ours', async () => {
    const nvml = new StandInNvml({ gpus: 4 });
    [{ hang: 1 }, {}, { status: 15 }, { status: 4 }].forEach((knobs, gpu) => nvml.set(gpu, knobs));
    const collected = await sampleNvidia(nvml, (each) => isUp(each, SECOND) === 1 && isUp(each, 'gpu2') === 0);
    nvml.set(0, { hang: 0 });
    assert.deepEqual([isUp(collected, 'gpu0'), isUp(collected, 'gpu3')], [undefined, undefined]);
    assert.deepEqual(
      current(collected, 'gpu_waiting_info').map(({ labels }) => labels.device),
      ['gpu0'],
    );
    assert.match(messagesOf(collected, 'lost').join(), /gpu2 is lost: it has fallen off the bus/);
    assert.match(messagesOf(collected, 'notice').join(), /GPU 3 is left out: the driver denies/);
  });

  it('lets go of the driver while a file asks for that, then finds the GPUs afresh and goes on counting', async () => {
    const nvml = new StandInNvml({ mig: 1 });
    const runDir = tempFolder();
    const until = inTurn(
      (collected) => collected.last('gpu_memory_used_byte_seconds_total') > 0 && nvml.get(0, 'held') > 2,
      act(() => writeTree({ 'release-nvidia': '' }, runDir)),
      (collected) =>
        nvml.get(0, 'held') === 0 && isUp(collected, FIRST) === 0 && current(collected, 'gpu_power_watts').length === 0,
      act(() => (nvml.set(0, { gpuCount: 2, eccCorrected: 0 }), rmSync(join(runDir, 'release-nvidia')))),
      (collected) => bothUp(collected) && collected.measured('gpu_ecc_errors_total', { device: SECOND }).length > 2,
    );
    const collected = await sampleNvidia(nvml, until, { runDir, allFields: true });
    for (const name of ['gpu_pcie_receive_bytes_total', 'gpu_memory_used_byte_seconds_total'])
      assertNeverFalls(collected, name);
    assert.equal(collected.last('gpu_ecc_errors_total', { device: FIRST, severity: 'corrected' }), 11);
    assert.match(messagesOf(collected, 'notice').join(), /released until .*release-nvidia is removed/);
    await eventually(() => nvml.get(0, 'held') === 0);
  });

  it('starts NVML again when no GPU answers', async () => {
    const nvml = new StandInNvml();
    const until = inTurn(
      (collected) => isUp(collected, FIRST) === 1,
      act(() => nvml.set(0, { status: 9, initStatus: 9 })),
      (collected) =>
        isUp(collected, FIRST) === 0 && /not loaded.*keeps trying/.test(messagesOf(collected, 'notice').join()),
      act(() => nvml.set(0, { status: 0, initStatus: 0 })),
      (collected) => isUp(collected, FIRST) === 1,
    );
    assert.equal((await sampleNvidia(nvml, until, { module: 'power' })).last('gpu_power_watts'), 412.5);
  });

  it('follows a change of MIG mode', async () => {
    const nvml = new StandInNvml({ mig: 1 });
    const until = inTurn(
      act(() => nvml.set(0, { mig: 0 })),
      hasAll([['gpu_utilization_ratio']]),
    );
    assert.deepEqual(
      current(await sampleNvidia(nvml, until, { module: 'utilization' }), 'gpu_instance_utilization_ratio'),
      [],
    );
  });

  it('has no thread inside NVML when the library frees its state at exit', async () => {
    const nvml = new StandInNvml({ gpus: 4, exitDelayMs: 300, callDelayMs: 5 });
    const script = `import { openSession } from 'lanescope';
      for await (const { samples } of await openSession({ source: 'nvidia', nvmlLibrary: process.argv[1] })) {
        if (samples.some(({ table }) => table.source === 'nvidia')) process.exit(0);
      }`;
    const run = await start(process.execPath, ['--input-type=module', '-e', script, nvml.library], { cwd: ROOT })
      .finished;
    assert.deepEqual([run.status, run.signal, run.stderr], [0, null, '']);
  });
});
