/** The most serious first. */
const FINDING_SEVERITIES = ['error', 'warning', 'info'] as const;

/** Every check. Among findings of one severity this is the order, so a cause comes before what follows from it. */
// prettier-ignore
export const CHECKS = [
  'device-missing', 'device-lost', 'gpu-lost', 'driver-hung', 'gpu-no-driver',
  'gpu-remap-failed', 'gpu-needs-reset', 'gpu-remap-pending', 'gpu-ecc', 'nvlink-down',
  'link-degraded', 'rdma-down', 'rdma-flapping', 'rdma-slow', 'switch-errors',
  'aer-count', 'aer-latched', 'acs-redirect', 'payload-mismatch', 'source', 'unchecked',
  'link-idle', 'link-unverified', 'link-placeholder', 'narrowest-hop', 'link-coverage', 'aer-coverage',
  'config-unreadable', 'asleep', 'switch-holder', 'nsys', 'nsys-plugin',
] as const;

export interface Finding {
  readonly check: (typeof CHECKS)[number];
  readonly severity: (typeof FINDING_SEVERITIES)[number];
  /** A PCI address, or the driver's name for a device that has none. Empty if it concerns the whole machine. */
  readonly device: string;
  /** What was seen, in whole sentences. */
  readonly fact: string;
  /** The fact, less all that tells one device from another. Findings that share it are said once. */
  readonly summary?: string;
  /** What to do. Findings of one kind share it word for word, and it is then printed once. */
  readonly remedy?: string;
}

export const isError = ({ severity }: Finding): boolean => severity === 'error';

/** Devices answer in any order, so findings of one check go by address. */
export function worstFirst(findings: readonly Finding[]): Finding[] {
  const rank = ({ severity, check }: Finding): number =>
    FINDING_SEVERITIES.indexOf(severity) * CHECKS.length + CHECKS.indexOf(check);
  return findings.toSorted((a, b) => rank(a) - rank(b) || a.device.localeCompare(b.device));
}

/** A finding whose fact begins with the name of what it concerns. */
export function findingOn(device: string, name: string, finding: Omit<Finding, 'device'>): Finding {
  return { summary: finding.fact, ...finding, device, fact: `${name}: ${finding.fact}` };
}
