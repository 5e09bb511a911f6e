import type { Fabric } from '../../pci/fabric.js';
import type { PciFunction } from '../../pci/functions.js';

/** The most serious first. */
export const FINDING_SEVERITIES = ['error', 'warning', 'info'] as const;

export interface Finding {
  readonly check: string;
  readonly severity: (typeof FINDING_SEVERITIES)[number];
  /** A PCI address. Empty if it concerns the whole machine. */
  readonly device: string;
  /** What was seen, in whole sentences. */
  readonly fact: string;
  /** What to do. Findings of one kind share it word for word, and it is then printed once. */
  readonly remedy?: string;
}

/** What the checks of the fabric work on. */
export interface Inventory extends Fabric {
  /** A finding whose fact begins with the function's name. */
  about(each: PciFunction, finding: Omit<Finding, 'device'>): Finding;
}
