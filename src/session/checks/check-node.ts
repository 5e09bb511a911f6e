// The checks that doctor and serve share. They read nothing themselves.

import { HungRead } from '../../pci/read-each.js';
import { isExcluded, type Options } from '../../settings/options.js';
import { listed } from '../../support/text.js';
import { checkPayloadSizes, checkReach, checkRedirection } from './config-checks.js';
import { checkErrors } from './error-checks.js';
import { accept, compareExpected } from './expected/compare.js';
import type { Expected } from './expected/format.js';
import { type Finding, worstFirst } from './finding.js';
import { checkGpus, GPU_CHECK_FIELDS, gpuLoads } from './gpu-checks.js';
import type { Inventory } from './inventory.js';
import { checkLinks, checkPaths } from './link-checks.js';
import { checkLosses, hungReads } from './loss-checks.js';
import { checkRdma, RDMA_CHECK_FIELDS, rdmaPorts } from './rdma-checks.js';
import { Readings } from './readings.js';
import { checkSwitches, SWITCH_CHECK_FIELDS } from './switch-checks.js';

/** The modules that hold the fields that are checked. */
export const CHECKED_MODULES = ['error', 'link', 'utilization'] as const;

export const newReadings = (): Readings =>
  new Readings(new Set([...GPU_CHECK_FIELDS, ...RDMA_CHECK_FIELDS, ...SWITCH_CHECK_FIELDS]));

export interface Evidence {
  /** Those with which `readings` were sampled. */
  readonly options: Options;
  /** Undefined if reading it took too long, which `found` then says. */
  readonly inventory: Inventory | HungRead | undefined;
  readonly readings: Readings;
  readonly expected?: Expected;
  /** No more batches will come. */
  readonly isLastWord?: boolean;
  /** What the caller has found by itself. */
  readonly found?: readonly Finding[];
}

const samplesRdma = ({ sources, modules }: Options): boolean =>
  sources?.includes('infiniband') !== false && modules.includes('link');

/** A node must not seem to pass checks that the options have left without their samples. */
function checkSelection({ options, expected }: Evidence): Finding[] {
  const modules = CHECKED_MODULES.filter((module) => !options.modules.includes(module));
  return [
    ...(modules.length > 0 ? [`Checks lack samples that --module leaves out: ${listed(modules)}.`] : []),
    ...(expected?.ports.length && !samplesRdma(options) ? ['The expected RDMA ports are not sampled.'] : []),
  ].map((fact) => ({ check: 'unchecked', severity: 'warning', device: '', fact }));
}

/** Every finding, the most serious first. */
export function checkNode(evidence: Evidence): Finding[] {
  const { options, readings, expected, isLastWord = false, found = [] } = evidence;
  const inventory = evidence.inventory instanceof HungRead ? undefined : evidence.inventory;
  const comparison = expected && inventory && compareExpected(expected, inventory, options);
  const isLeftAlone = (device: string): boolean =>
    (inventory?.byAddress.get(device)?.excluded ?? isExcluded(options, device)) ||
    readings.gpusLeftOut.some((gpu) => gpu.reason === 'excluded' && gpu.device === device);
  const findings = [
    ...(evidence.inventory instanceof HungRead ? hungReads(evidence.inventory) : []),
    ...checkLosses(inventory, readings, isLastWord),
    ...checkGpus(inventory, readings),
    ...checkRdma(rdmaPorts(inventory, readings), readings, samplesRdma(options) ? comparison?.ports : undefined),
    ...checkSwitches(readings),
    ...(inventory ? checkLinks(inventory, gpuLoads(readings), comparison?.links) : []),
    ...[checkErrors, checkRedirection, checkPayloadSizes, checkReach, checkPaths].flatMap((check) =>
      inventory ? check(inventory) : [],
    ),
    ...checkSelection(evidence),
    ...found,
  ].filter(({ device }) => device === '' || !isLeftAlone(device));
  const accepted = (comparison ?? expected)?.accepted ?? [];
  return worstFirst([...(comparison?.missing ?? []), ...findings].map((finding) => accept(finding, accepted)));
}
