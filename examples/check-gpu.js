// Holds Lanescope's NVIDIA numbers against nvidia-smi, and its PCIe bytes against copies of known size.
// Run it while the GPUs are otherwise idle: node examples/check-gpu.js. It exits with 1 if anything differs.

import { execFile, spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { openSession } from 'lanescope';

/** Enough to take a 32-bit counter round four times. */
const COPY_BYTES = 16 * 2 ** 30;
/** The counters include packet headers, so they should show somewhat more than was copied. */
const COPY_RATIOS = [0.99, 1.35];
const MIB = 2 ** 20;

/**
 * nvidia-smi's name, our field and label, our units in one of its, and by how many of its units the two may differ.
 * @type {[string, string, number, number][]}
 */
const COMPARED = [
  ['utilization.gpu', 'gpu_utilization_ratio', 0.01, 5],
  ['utilization.memory', 'gpu_memory_activity_ratio', 0.01, 5],
  ['memory.used', 'gpu_memory_used_bytes', MIB, 2],
  ['memory.total', 'gpu_memory_capacity_bytes', MIB, 1],
  ['temperature.gpu', 'gpu_temperature_celsius gpu', 1, 2],
  ['temperature.memory', 'gpu_temperature_celsius memory', 1, 2],
  ['fan.speed', 'gpu_fan_speed_ratio', 0.01, 3],
  ['power.draw', 'gpu_power_watts', 1, 10],
  ['enforced.power.limit', 'gpu_power_limit_watts', 1, 0.1],
  ['clocks.sm', 'gpu_clock_hertz sm', 1e6, 30],
  ['clocks.mem', 'gpu_clock_hertz memory', 1e6, 30],
  ['ecc.errors.corrected.volatile.total', 'gpu_ecc_errors_total corrected', 1, 0],
];

/**
 * Every value so far, by PCI address, field and label.
 * @type {Map<string, number[]>}
 */
const seen = new Map();
/** @type {Map<string, string>} */
const titles = new Map();
let differences = 0;

/** @param {import('lanescope').Session} session */
async function collect(session) {
  for await (const { samples, events } of session) {
    for (const { message } of events) console.log(`note: ${message}`);
    for (const each of samples.filter(({ table }) => table.source === 'nvidia')) {
      titles.set(each.table.device, each.table.title);
      each.table.series.forEach(({ field, labels }, index) => {
        const key = [labels.device, field.name, labels.sensor ?? labels.clock ?? labels.severity].join(' ').trim();
        const values = Array.from({ length: each.count }, (_, window) => each.value(window, index) ?? []).flat();
        seen.set(key, (seen.get(key) ?? []).concat(values));
      });
    }
  }
}

/**
 * @param {boolean | undefined} agrees undefined if there is nothing to compare
 * @param {string} what
 * @param {string} detail
 */
function verdict(agrees, what, detail) {
  if (agrees === false) differences++;
  console.log(
    `  ${(agrees === undefined ? 'skipped' : agrees ? 'ok' : 'DIFFERS').padEnd(8)} ${what.padEnd(36)} ${detail}`,
  );
}

/**
 * Readings move, so nvidia-smi's must lie among those that Lanescope took around the same time.
 * @param {string} address
 */
async function compareWithSmi(address) {
  seen.clear();
  await sleep(1200);
  const query = `--query-gpu=${COMPARED.map(([name]) => name).join()}`;
  const { stdout } = await promisify(execFile)('nvidia-smi', [
    `--id=${address}`,
    query,
    '--format=csv,noheader,nounits',
  ]);
  await sleep(1200);
  const answers = stdout.split(',').map((text) => parseFloat(text));
  COMPARED.forEach(([name, field, unit, tolerance], index) => {
    const ours = (seen.get(`${address} ${field}`) ?? []).map((value) => Number((value / unit).toFixed(2)));
    const [theirs, least, most] = [answers[index], Math.min(...ours), Math.max(...ours)];
    if (ours.length === 0 && Number.isNaN(theirs)) return verdict(undefined, name, 'neither has it');
    const range = ours.length === 0 ? 'none' : least === most ? least : `${least} to ${most}`;
    const detail = `nvidia-smi ${Number.isNaN(theirs) ? 'none' : theirs}, Lanescope ${range}`;
    verdict(theirs >= least - tolerance && theirs <= most + tolerance, name, detail);
  });
}

/** @param {string} address */
async function compareWithCopies(address) {
  /** @param {string} name */
  const total = (name) => seen.get(`${address} gpu_pcie_${name}_total`)?.at(-1) ?? NaN;
  if (Number.isNaN(total('receive_bytes')))
    return verdict(undefined, 'PCIe copies', 'the GPU has no PCIe byte counters');
  const copier = spawn('python3', [join(import.meta.dirname, 'gpu-copy.py'), address], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  copier.on('error', (error) => console.error(`Cannot run python3: ${error.message}`));
  const replies = createInterface({ input: copier.stdout })[Symbol.asyncIterator]();
  if ((await replies.next()).done) return verdict(false, 'PCIe copies', 'the copy could not start');

  for (const direction of ['receive', 'transmit']) {
    await sleep(600);
    const [before, unobservedBefore] = [total(`${direction}_bytes`), total('unobserved_seconds')];
    copier.stdin.write(`${direction} ${COPY_BYTES}\n`);
    const copied = Number((await replies.next()).value);
    await sleep(600);
    if (Number.isNaN(copied)) return verdict(false, `PCIe ${direction}`, 'the copy failed');
    const ratio = (total(`${direction}_bytes`) - before) / copied;
    const unobserved = total('unobserved_seconds') - unobservedBefore;
    const gap = unobserved > 0 ? `, with ${unobserved.toFixed(2)} s unobserved: run it again on a quieter machine` : '';
    const detail = `copied ${copied / 2 ** 30} GiB, counted ${ratio.toFixed(3)} times that${gap}`;
    verdict(ratio >= COPY_RATIOS[0] && ratio <= COPY_RATIOS[1], `PCIe ${direction}`, detail);
  }
  copier.stdin.end();
}

try {
  void collect(await openSession({ source: 'nvidia' }));
  while (titles.size === 0) await sleep(200);
  await sleep(1000);
  for (const [address, title] of titles) {
    console.log(title);
    await compareWithSmi(address);
    await compareWithCopies(address);
  }
  console.log(differences === 0 ? 'All that was compared agrees.' : `Differences: ${differences}`);
  process.exit(differences === 0 ? 0 : 1);
} catch (error) {
  console.error(`check-gpu: ${(error instanceof Error ? error.message : String(error)).trim().replaceAll('\n', ' ')}`);
  process.exit(1);
}
