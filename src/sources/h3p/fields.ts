import type { Field } from '../../model/field.js';
import { listTrafficFields, trafficFields } from '../common/traffic.js';

const PORT = ['switch', 'port'];

const plain = trafficFields(
  'pcie_switch_port',
  PORT,
  { receive: 'into the switch through the port', transmit: 'out of the switch through the port' },
  'Includes TLP headers and framing. Time in which the switch was blind is covered by estimate: see pcie_switch_observed_ratio.',
);
export const TRAFFIC = {
  receive: { ...plain.receive, rate: { ...plain.receive.rate, aliases: { h3_sw_counters: ['RX_MBs'] } } },
  transmit: { ...plain.transmit, rate: { ...plain.transmit.rate, aliases: { h3_sw_counters: ['TX_MBs'] } } },
};

/** In the order of the chip's registers. */
export const ERROR_TYPES = [
  { type: 'bad_tlp', title: 'Bad TLP', bits: 32 },
  { type: 'bad_dllp', title: 'Bad DLLP', bits: 32 },
  { type: 'receiver', title: 'Receiver', bits: 8 },
  { type: 'recovery', title: 'Recovery', bits: 16 },
] as const;

export const FIELDS = {
  utilization: {
    name: 'pcie_switch_port_utilization_ratio',
    kind: 'gauge',
    unit: 'ratio',
    module: 'throughput',
    role: 'utilization',
    labels: [...PORT, 'direction'],
    range: [0, 1],
    help: "Traffic as a share of what the port's current link can carry, over one sampling window.",
    aliases: { h3_sw_counters: ['RX_Util', 'TX_Util'] },
  },
  packets: {
    name: 'pcie_switch_port_packets_total',
    kind: 'counter',
    unit: 'count',
    module: 'throughput',
    hidden: true,
    labels: [...PORT, 'direction'],
    help: 'Transaction layer packets through the port. Blind time is covered by estimate.',
  },
  observedRatio: {
    name: 'pcie_switch_observed_ratio',
    kind: 'gauge',
    unit: 'ratio',
    module: 'throughput',
    role: 'observed',
    labels: ['switch'],
    range: [0, 1],
    help: "Share of the latest sampling window for which the switch's counters ran. Traffic in the rest is estimated.",
  },
  observedTime: {
    name: 'pcie_switch_observed_seconds_total',
    kind: 'counter',
    unit: 'seconds',
    module: 'throughput',
    labels: ['switch'],
    help: "Time for which the switch's counters ran. Its rate is the observed share, gaps included.",
  },
  errors: {
    name: 'pcie_switch_port_errors_total',
    kind: 'counter',
    unit: 'count',
    module: 'error',
    role: 'errors',
    labels: [...PORT, 'type'],
    help: 'Link errors of the port. The receiver register has 8 bits, so during an error storm that type is a lower bound.',
    aliases: { h3_sw_counters: ['BadTLP', 'BadDLLP', 'RxErr', 'RecDiag'] },
  },
  generation: {
    name: 'pcie_switch_port_link_generation',
    kind: 'gauge',
    unit: 'count',
    module: 'link',
    labels: PORT,
    range: [1, 6],
    help: "The PCIe generation at which the port's link runs. Absent while it is down.",
  },
  width: {
    name: 'pcie_switch_port_link_width_lanes',
    kind: 'gauge',
    unit: 'lanes',
    role: 'width',
    module: 'link',
    labels: PORT,
    range: [0, 32],
    help: "The width at which the port's link runs; 0 while it is down.",
  },
  temperature: {
    name: 'pcie_switch_temperature_celsius',
    kind: 'gauge',
    unit: 'celsius',
    module: 'temperature',
    labels: ['switch'],
    range: [-40, 150],
    help: 'Temperature of the switch chip.',
    aliases: { h3_sw_counters: ['Temperature'] },
  },
  clients: {
    name: 'lanescope_switch_clients',
    kind: 'gauge',
    unit: 'count',
    labels: ['switch'],
    help: 'Other Lanescope processes that get the switch from this one. Absent unless this one samples it.',
  },
  clientDrops: {
    name: 'lanescope_switch_client_dropped_frames_total',
    kind: 'counter',
    unit: 'count',
    labels: ['switch'],
    help: 'Frames that were not sent to a client because it had stopped reading.',
  },
  chipInfo: {
    name: 'pcie_switch_info',
    kind: 'info',
    unit: 'count',
    labels: ['switch', 'index', 'model', 'serial', 'simulated'],
    help: 'What the switch is. With simulated="true", all its numbers come from the simulator.',
  },
  portInfo: {
    name: 'pcie_switch_port_info',
    kind: 'info',
    unit: 'count',
    labels: [...PORT, 'role', 'device', 'device_name'],
    help: 'Whether the port is upstream or downstream, and the device plugged into it.',
  },
} as const satisfies Record<string, Field>;

export const ALL_FIELDS: readonly Field[] = [...listTrafficFields(TRAFFIC), ...Object.values(FIELDS)];
