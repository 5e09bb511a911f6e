import type { Field } from '../../model/field.js';
import { isNvSwitch, VENDORS } from '../../pci/functions.js';
import { GPU_FIELDS } from '../../sources/common/gpu/fields.js';
import { entryOf } from '../../support/collections.js';
import { counted, listed } from '../../support/text.js';
import { type Finding, findingOn } from './finding.js';
import type { Inventory } from './inventory.js';
import { isOffBus } from './loss-checks.js';
import type { Reading, Readings } from './readings.js';

const { recoveryAction, remapFailed, remapPending, ecc, nvlinkUp, utilization } = GPU_FIELDS;
export const GPU_CHECK_FIELDS: readonly Field[] = [
  recoveryAction,
  remapFailed,
  remapPending,
  ecc,
  nvlinkUp,
  utilization,
];

const RESET = 'Let its jobs end, then reset the GPU or restart the machine.';
const ACTIONS = ['', 'a reset', 'a reboot', 'an end to peer-to-peer traffic', 'a drain and then a reset'];

const about = ({ table }: Reading, finding: Omit<Finding, 'device' | 'severity'> & Partial<Finding>): Finding =>
  findingOn(table.device, table.title, { severity: 'error', ...finding });

function memoryAndState(readings: Readings): Finding[] {
  const set = (field: Field): Reading[] => readings.of(field).filter(({ value }) => value);
  return [
    ...set(recoveryAction).map((each) => {
      const fact = `its driver asks for ${ACTIONS.at(each.value ?? 0) ?? `recovery action ${String(each.value)}`}.`;
      return about(each, { check: 'gpu-needs-reset', fact, remedy: RESET });
    }),
    ...set(remapFailed).map((each) => {
      const fact = 'a faulty memory row could not be replaced.';
      return about(each, { check: 'gpu-remap-failed', fact, remedy: 'Have the GPU replaced.' });
    }),
    ...set(remapPending).map((each) =>
      about(each, { check: 'gpu-remap-pending', fact: 'a faulty memory row waits to be replaced.', remedy: RESET }),
    ),
    ...set(ecc)
      .filter(({ series }) => series.labels.severity === 'uncorrected')
      .map((each) =>
        about(each, {
          check: 'gpu-ecc',
          fact: `${counted(each.value ?? 0, 'uncorrectable memory error')} since the driver was loaded.`,
          summary: 'They have had uncorrectable memory errors since the driver was loaded.',
          remedy: `${RESET} If the errors return, have it replaced.`,
        }),
      ),
  ];
}

/**
 * Some links are never meant to be up: all of a card that has no bridge, and a third or more on a model that is cut
 * down or bridged in part. Every GPU then lacks the same ones. A failed NVSwitch takes fewer from each.
 */
function nvlinks(readings: Readings, hasNvSwitch: boolean): Finding[] {
  const byGpu = new Map<string, Reading[]>();
  for (const link of readings.of(nvlinkUp))
    if (link.value !== undefined) entryOf(byGpu, link.table.device, () => []).push(link);
  const gpus = [...byGpu.values()].map((links) => {
    const down = links.filter(({ value }) => value === 0);
    return { links, down, which: listed(down.map(({ series }) => series.labels.link)) };
  });
  const isAlike = gpus.every(({ which }) => which === gpus[0].which);
  return gpus.flatMap(({ links, down, which }) => {
    if (down.length === 0) return [];
    const isAll = down.length === links.length;
    const isUnused = isAlike && (isAll ? !hasNvSwitch : gpus.length > 1 && down.length * 3 >= links.length);
    const state = `${down.length} of its ${links.length} NVLinks ${down.length === 1 ? 'is' : 'are'} down`;
    const fact = `${state}${isAll ? '' : ` (${which})`}`;
    if (isUnused && !down.some(({ high }) => high > 0))
      return about(down[0], { check: 'nvlink-down', severity: 'info', fact: `${fact}, as if they were not wired.` });
    const remedy = 'Check the fabric manager, or the bridges between the cards. Then reset the GPUs.';
    return about(down[0], { check: 'nvlink-down', fact: `${fact}.`, summary: `${state}.`, remedy });
  });
}

function driverless(inventory: Inventory): Finding[] {
  return [...inventory.gpuDrivers].flatMap(([gpu, driver]) => {
    // A server seldom uses the graphics in its processor, or an accelerator of its chipset.
    const isMaker = gpu.vendorId === VENDORS.nvidia || gpu.vendorId === VENDORS.amd;
    const isBuiltIn = gpu.parent
      ? gpu.parent.kind === 'root-port' && inventory.linkOf(gpu).placeholder === 'internal'
      : !isMaker;
    if (driver !== '' || isBuiltIn || isOffBus(inventory, gpu)) return [];
    return inventory.about(gpu, {
      check: 'gpu-no-driver',
      severity: 'error',
      fact: 'it is on the bus, but no driver is bound to it.',
      remedy: 'Load its driver. If that is loaded, the kernel log says why it refused the GPU.',
    });
  });
}

export function checkGpus(inventory: Inventory | undefined, readings: Readings): Finding[] {
  return [
    ...(inventory ? driverless(inventory) : []),
    ...memoryAndState(readings),
    ...nvlinks(readings, inventory?.functions.some(isNvSwitch) ?? false),
  ];
}

/** The lowest utilization of each GPU whose driver tells it: a GPU counts as busy only if it was so throughout. */
export function gpuLoads(readings: Readings): Map<string, number> {
  return new Map(readings.of(utilization).flatMap(({ table, low }) => (low <= 1 ? [[table.device, low]] : [])));
}
