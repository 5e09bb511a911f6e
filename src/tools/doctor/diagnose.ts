import { HungRead } from '../../pci/read-each.js';
import { checkSysfs } from '../../pci/sysfs.js';
import { CHECKED_MODULES, checkNode, type Evidence, newReadings } from '../../session/checks/check-node.js';
import type { Expected } from '../../session/checks/expected/format.js';
import type { Finding } from '../../session/checks/finding.js';
import { gpuLoads } from '../../session/checks/gpu-checks.js';
import { readInventory } from '../../session/checks/inventory.js';
import { hasSlowGpuLink } from '../../session/checks/link-checks.js';
import { hungCheck, MAX_DRIVER_WAIT } from '../../session/checks/loss-checks.js';
import { CHECKED_SOURCES, type Readings } from '../../session/checks/readings.js';
import type { Options } from '../../settings/options.js';
import { Failure } from '../../support/errors.js';
import { MILLISECOND, now, SECOND, within } from '../../support/time.js';
import { checkNsys, checkSourceSetup } from './setup-checks.js';

/** For ending a session, and for a second reading of the links. */
const MAX_AFTERMATH = 4 * SECOND;

export interface Request {
  /** The program that the user named. */
  readonly nsys?: string;
  readonly expected?: Expected;
  /** For how long drivers may keep it waiting. */
  readonly patience?: number;
}

async function sampleDevices(options: Options, readings: Readings, deadline: number): Promise<Finding[]> {
  const { findings, ready } = await checkSourceSetup(options);
  const sources = CHECKED_SOURCES.filter((source) => ready.includes(source));
  if (sources.length === 0) return findings;
  try {
    const { look } = await import('./look.js');
    return [...findings, ...(await look({ ...options, sources, modules: CHECKED_MODULES }, readings, deadline))];
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return [...findings, { check: 'source', severity: 'error', device: '', fact: error.message }];
  }
}

/** Reads sysfs and samples the devices, side by side. It ends within `patience` and 8 s, whatever a driver does. */
export async function gatherEvidence(given: Options, request: Request = {}): Promise<Evidence> {
  const { nsys, expected, patience = MAX_DRIVER_WAIT } = request;
  checkSysfs(given.sysfs);
  const modules = [...new Set([...given.modules, ...CHECKED_MODULES])];
  const options = { ...given, modules, interval: 100 * MILLISECOND, stateDir: undefined };
  const readings = newReadings();
  const limit = patience + MAX_AFTERMATH;
  const [first, sampled] = await Promise.all([
    within(limit, readInventory(options), undefined),
    within(limit, sampleDevices(options, readings, now() + patience), [hungCheck('Sampling the devices', limit)]),
  ]);
  let inventory = first;
  // A GPU that was idle at the first reading may have begun its work since.
  if (first && !(first instanceof HungRead) && gpuLoads(readings).size > 0 && hasSlowGpuLink(first))
    inventory = await within(MAX_AFTERMATH, readInventory(options, first.configs), undefined);
  const unread = inventory ? [] : [hungCheck('Reading the PCI devices', first ? MAX_AFTERMATH : limit)];
  return {
    options,
    inventory,
    readings,
    expected,
    isLastWord: true,
    found: [...unread, ...sampled, ...checkNsys(nsys)],
  };
}

/** Every finding, the most serious first. */
export async function diagnose(options: Options, request?: Request): Promise<Finding[]> {
  return checkNode(await gatherEvidence(options, request));
}
