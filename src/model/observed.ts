import type { Field } from './field.js';

/** Declared here because whatever shows a switch's traffic should show this beside it. */
export const OBSERVED_RATIO: Field = {
  name: 'pcie_switch_observed_ratio',
  kind: 'gauge',
  unit: 'ratio',
  module: 'throughput',
  labels: ['switch'],
  range: [0, 1],
  help: "Share of the latest sampling window for which the switch's counters ran. Traffic in the rest is estimated.",
};
