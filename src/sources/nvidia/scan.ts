// Finds the GPUs, and asks each once for everything to learn what it offers.

import type { Field } from '../../model/field.js';
import { addon, detached, type Handle } from '../../native/addon.js';
import type { OpenNvml } from '../../native/nvml.js';
import { type Options, wants } from '../../options/options.js';
import { Failure } from '../../support/errors.js';
import { SECOND, within } from '../../support/time.js';
import { linkCapacity } from '../../topology/link.js';
import { formatPciAddress } from '../../topology/pci-address.js';
import { type Card, cardSeries, tableOf } from '../gpu/card.js';
import { GPU_FIELDS, PCIE_TRAFFIC } from '../gpu/fields.js';
import { PROCESS_FIELDS } from '../gpu/process-fields.js';
import { ask } from './answers.js';
import { closeLibrary } from './library.js';
import { quantitiesOf, type Quantity } from './quantities.js';
import { isRefusal, reasonOf, STATUS } from './status.js';

const SCAN_TIME = 5 * SECOND;
const UNDER_MIG = 'MIG is on, and the driver then offers it for no whole GPU';
const STUCK_AT_ZERO = "the driver's PCIe byte counters stay at 0 on this GPU. Try --module pcie-estimate";

export interface Gpu extends Card {
  readonly handle: Handle<'gpu'>;
  readonly isMig: boolean;
  /** Those that are wanted and offered. */
  readonly quantities: readonly Quantity[];
  /** Whether the PCIe byte counters have shown more than 32 bits. */
  readonly hasWideCounters: boolean;
  /** Why a wanted field has no series. */
  readonly missing: ReadonlyMap<Field, string>;
}

/** A GPU that the driver counts, but that cannot be sampled. */
export interface Unusable {
  readonly index: number;
  /** Its PCI address, or "gpu" and its index where that is not known. */
  readonly device: string;
  readonly reason: string;
  /** Not ours to use, as in a Slurm job that was given other GPUs. That is no fault. */
  readonly isDenied: boolean;
}

export interface Scan {
  readonly library: OpenNvml;
  readonly gpus: readonly Gpu[];
  readonly unusable: readonly Unusable[];
  /** Of the fields that no GPU has, by name. */
  readonly missing: ReadonlyMap<string, string>;
}

const isPcieBytes = ({ series }: Quantity): boolean =>
  Object.values(PCIE_TRAFFIC).some(({ bytes }) => bytes === series.field);

/** Plans a PCIe byte counter as 32 bits wide. If it turns out wider, the decoder follows. */
function asNarrowCounter(card: Card, quantity: Quantity, generation: number): Quantity {
  const lapses = cardSeries(card, GPU_FIELDS.pcieUnobserved, 'PCIe', 'Unobserved time');
  const fastest = linkCapacity(generation, 16) || linkCapacity(6, 16) * 2;
  return { ...quantity, bits: 32, fastest, lapses: quantity.series.direction === 'receive' ? lapses : undefined };
}

async function refusedLists(handle: Handle<'gpu'>, isMig: boolean, options: Options): Promise<[Field, number][]> {
  const results: [Field, number][] = [];
  if (wants(options, GPU_FIELDS.processes)) {
    const { compute, activity } = await detached(addon().nvmlProcesses(handle));
    results.push([GPU_FIELDS.processes, compute.status]);
    for (const [measure, field] of Object.values(PROCESS_FIELDS).flatMap((fields) => [...fields])) {
      const isActivity = measure === 'utilization' || measure === 'memoryActivity';
      results.push([field, isActivity && !isRefusal(compute.status) ? activity.status : compute.status]);
    }
  }
  if (isMig && wants(options, GPU_FIELDS.instanceUtilization)) {
    results.push([GPU_FIELDS.instanceUtilization, (await detached(addon().nvmlInstances(handle))).status]);
  }
  return results.filter(([field, status]) => wants(options, field) && isRefusal(status));
}

async function probe(card: Card, handle: Handle<'gpu'>, options: Options): Promise<Gpu> {
  const wanted = quantitiesOf(card).filter(({ series }) => wants(options, series.field));
  const [mig, generation, ...first] = await ask(handle, [
    ['migMode'],
    ['maxGeneration'],
    ...wanted.map(({ query }) => query),
  ]);
  // Asking is itself traffic, so a byte counter that still reads 0 the second time does not count.
  const again = wanted.filter((each, index) => isPcieBytes(each) || (each.fallback && isRefusal(first[index].status)));
  const second = await ask(
    handle,
    again.map(({ query, fallback }) => fallback ?? query),
  );

  const isMig = mig.value === 1;
  const explain = (status: number): string => (isMig && status === STATUS.notSupported ? UNDER_MIG : reasonOf(status));
  const missing = new Map(
    (await refusedLists(handle, isMig, options)).map(([field, status]) => [field, explain(status)]),
  );
  if (!isMig) missing.set(GPU_FIELDS.instanceUtilization, 'MIG is off');
  else if (missing.has(GPU_FIELDS.instanceUtilization))
    missing.set(GPU_FIELDS.instanceUtilization, 'it needs a Hopper GPU or later, and access to its instances');
  const pcieValues = again.flatMap((each, index) => (isPcieBytes(each) ? second[index].value : []));

  const quantities = wanted.flatMap((each, index) => {
    const { status } = again.includes(each) ? second[again.indexOf(each)] : first[index];
    const isStuck = isPcieBytes(each) && pcieValues.every((value) => value === 0);
    if (isRefusal(status) || isStuck) {
      const fields = [each.series.field, each.rate?.field, isPcieBytes(each) ? GPU_FIELDS.pcieUnobserved : undefined];
      // A card has no fan or NVLink with MIG or without.
      const reason = each.query[0] === 'utilization' || each.pace === 'estimate' ? explain(status) : reasonOf(status);
      for (const field of fields) if (field) missing.set(field, isStuck ? STUCK_AT_ZERO : reason);
      return [];
    }
    if (isPcieBytes(each)) return asNarrowCounter(card, each, generation.value);
    return again.includes(each) ? { ...each, query: each.fallback ?? each.query } : each;
  });
  for (const { series } of quantities) missing.delete(series.field);
  return { ...card, handle, isMig, quantities, missing, hasWideCounters: pcieValues.some((value) => value >= 2 ** 32) };
}

async function scanGpu(
  { library, driver, simulated }: OpenNvml,
  index: number,
  options: Options,
): Promise<Gpu | Unusable> {
  const hung = { index, device: `gpu${index}`, reason: 'a call to its driver has not returned', isDenied: false };
  const describe = async (): Promise<Gpu | Unusable> => {
    const { gpu, status, model, uuid, ...place } = await detached(addon().nvmlGpu(library, index));
    if (status !== STATUS.success) {
      return {
        ...hung,
        reason: reasonOf(status),
        isDenied: status === STATUS.noPermission || status === STATUS.blocked,
      };
    }
    const address = (hung.device = formatPciAddress({ ...place, function: 0 }));
    return probe({ vendor: 'nvidia', address, index, model: model || 'NVIDIA', uuid, driver, simulated }, gpu, options);
  };
  return within(SCAN_TIME, describe(), hung);
}

/** What a user should be told once about a GPU: the fields that people look for first, and why they are not there. */
export function noticesOf(gpu: Gpu): string[] {
  const expected = [PCIE_TRAFFIC.receive.bytes, PCIE_TRAFFIC.transmit.bytes, GPU_FIELDS.processes];
  if (gpu.isMig) expected.push(GPU_FIELDS.instanceUtilization);
  const names = new Map<string, string[]>();
  for (const [field, reason] of gpu.missing) {
    if (expected.includes(field) || (reason === UNDER_MIG && !field.hidden))
      names.set(reason, [...(names.get(reason) ?? []), field.name]);
  }
  return [...names].map(([reason, fields]) => `${tableOf(gpu).title} has no ${fields.join(', ')}: ${reason}`);
}

/** Each GPU is scanned by itself, so that one that hangs costs no other. If none is usable, it closes the library. */
export async function scan(library: OpenNvml, options: Options): Promise<Scan> {
  const all = await Promise.all(Array.from({ length: library.count }, (_, index) => scanGpu(library, index, options)));
  const gpus = all.filter((each) => 'handle' in each);
  const unusable = all.filter((each) => 'reason' in each);
  if (gpus.length === 0) {
    await closeLibrary(library);
    throw new Failure(
      `No NVIDIA GPU can be sampled. GPU 0: ${unusable[0].reason}. Check nvidia-smi and the kernel log.`,
    );
  }
  const missing = [...gpus[0].missing].filter(([field]) => gpus.every((gpu) => gpu.missing.has(field)));
  return { library, gpus, unusable, missing: new Map(missing.map(([{ name }, reason]) => [name, reason])) };
}
