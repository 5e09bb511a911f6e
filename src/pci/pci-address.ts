/** Domains may have more than four digits, as under Intel VMD. */
const PCI_ADDRESS = /^[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$/;

export function isPciAddress(text: string): boolean {
  return PCI_ADDRESS.test(text);
}

export function hex(value: number, digits: number): string {
  return value.toString(16).padStart(digits, '0');
}

/** The address as sysfs spells it. */
export function formatPciAddress(at: { domain: number; bus: number; device: number; function: number }): string {
  return `${hex(at.domain, 4)}:${hex(at.bus, 2)}:${hex(at.device, 2)}.${at.function}`;
}
