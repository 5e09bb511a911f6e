import { readConfigSpaces } from '../../pci/config-space.js';
import { type Fabric, readFabric } from '../../pci/fabric.js';
import { nameOf } from '../../pci/functions.js';
import { PciNames } from '../../pci/pci-names.js';
import type { Options } from '../../settings/options.js';
import { checkPayloadSizes, checkReach, checkRedirection } from './config-checks.js';
import { checkErrors } from './error-checks.js';
import { type Finding, FINDING_SEVERITIES, type Inventory } from './finding.js';
import { checkLinks, checkPaths, type GpuLoads, needsGpuLoads } from './link-checks.js';
import { checkNsys, checkSourceSetup } from './setup-checks.js';

async function checkFabric(fabric: Fabric, loads: GpuLoads): Promise<Finding[]> {
  const names = new PciNames();
  const inventory: Inventory = {
    ...fabric,
    about: (each, finding) => ({ ...finding, device: each.address, fact: `${nameOf(each, names)}: ${finding.fact}` }),
  };
  // Config space takes a thousand bus reads a function, so the hundreds inside the processor, with no link, are spared.
  const tried = fabric.functions.filter((each) => {
    const { status, max, current } = fabric.linkOf(each);
    const isOnLink = (each.parent ?? max ?? current) !== undefined || each.children.length > 0;
    return isOnLink && !each.virtual && status !== 'asleep' && status !== 'silent';
  });
  const configs = await readConfigSpaces(tried);
  return [
    ...checkLinks(inventory, loads),
    ...(await checkErrors(inventory, configs)),
    ...checkRedirection(inventory, configs),
    ...checkPayloadSizes(inventory, configs),
    ...checkReach(inventory, tried, configs),
    ...checkPaths(inventory),
  ];
}

/** Every finding, the most serious first. `nsys` is the program that the user named, if any. */
export async function diagnose(options: Options, nsys: string | undefined): Promise<Finding[]> {
  let fabric = await readFabric(options);
  let loads: GpuLoads = new Map();
  if (needsGpuLoads(fabric)) {
    loads = await (await import('./gpu-loads.js')).measureGpuLoads(options);
    // A GPU that was idle at the first reading may have begun its work since.
    if (loads.size > 0) fabric = await readFabric(options);
  }
  const findings = [...(await checkFabric(fabric, loads)), ...(await checkSourceSetup(options)), ...checkNsys(nsys)];
  return FINDING_SEVERITIES.flatMap((severity) => findings.filter((finding) => finding.severity === severity));
}
