import { CHIPSET_STORAGE, nameOf, type PciFunction } from '../../../pci/functions.js';
import { capacityOf, formatLink } from '../../../pci/link.js';
import { Failure } from '../../../support/errors.js';
import { printable } from '../../../support/text.js';
import type { Inventory } from '../inventory.js';
import { isLowerEnd, isManagementNic, readsWire } from '../link-checks.js';
import type { RdmaPort } from '../rdma-checks.js';
import { type Acceptance, HEADER, VERSION } from './format.js';
import { idOf, listedKindOf, placeOf } from './places.js';

/** What both ends can do, so that neither an idle GPU nor a fault sets the standard. */
function linkText(inventory: Inventory, each: PciFunction): string {
  if (!isLowerEnd(each) || !readsWire(inventory, each)) return '';
  const { current, expected } = inventory.linkOf(each);
  const link = isManagementNic(inventory, each) || !(capacityOf(expected) > 0) ? current : expected;
  return capacityOf(link) > 0 ? formatLink(link) : '';
}

function deviceRows(inventory: Inventory): string[][] {
  return inventory.functions.flatMap((each) => {
    const kind = listedKindOf(each);
    if (!kind || CHIPSET_STORAGE.includes(each.classCode)) return [];
    // Nodes of one model often have disks of several makes.
    const id = kind === 'disk' || Number.isNaN(each.vendorId + each.deviceId) ? 'any' : idOf(each);
    return [[kind, each.address, placeOf(each), id, linkText(inventory, each), `# ${nameOf(each, inventory.names)}`]];
  });
}

/** Under a heading that is a comment. */
function section(heading: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const all = [heading, ...rows];
  const widths = heading.map((_, column) => Math.max(...all.map((row) => row[column].length)));
  const lines = all.map((row) =>
    printable(row.map((cell, column) => cell.padEnd(widths[column])).join('  ')).trimEnd(),
  );
  return ['', ...lines];
}

/** The expected file of this machine. It holds nothing that tells one node of a model from another. */
export function describeExpected(
  inventory: Inventory,
  ports: readonly RdmaPort[],
  accepted: readonly Acceptance[],
): string {
  const devices = deviceRows(inventory);
  if (devices.length === 0) throw new Failure('This machine has no GPU, NIC, disk or switch on its PCI bus to expect.');
  const active = ports
    .filter(({ isActive, address }) => isActive && !inventory.byAddress.get(address)?.excluded)
    .map(({ address, port, rate, adapter }) => [
      'rdma',
      address,
      `port ${port}`,
      rate ? `${rate} Gb/s` : '',
      `# ${adapter}`,
    ]);
  return [
    '# What a node of this model must have. Check one with: lanescope doctor --expect FILE',
    `${HEADER} ${VERSION}`,
    ...section(['# kind', 'address', 'place', 'id', 'link', ''], devices),
    ...(active.length > 0 ? section(['#', 'address', 'active', 'rate', ''], active) : []),
    '',
    '# To accept a finding: accept CHECK ADDRESS REASON. For any device, give * as the address.',
    ...accepted.map(({ check, device, reason }) => `accept ${check} ${device} ${reason}`),
    '',
  ].join('\n');
}
