// OpenTelemetry's hardware conventions, for the fields that have a counterpart there.

import { DIRECTIONS, type Labels } from '../../src/model/table.js';

export interface Convention {
  readonly name: string;
  readonly description: string;
  readonly unit?: string;
  /** A sum that can fall, where Prometheus has a gauge. */
  readonly isUpDown?: boolean;
  /** Added to the series' own labels. Undefined where the convention does not cover the series. */
  attributes(labels: Partial<Labels>): Partial<Labels> | undefined;
}

type Attributes = Convention['attributes'];

const gpu =
  (more: Partial<Labels> = {}): Attributes =>
  ({ device }) => ({ 'hw.id': device, 'hw.type': 'gpu', ...more });

/** The conventions leave out virtual interfaces. Two interfaces can share one PCI address. */
const network =
  (fixedDirection?: string): Attributes =>
  ({ interface: name, device, direction = fixedDirection }) =>
    device === undefined
      ? undefined
      : {
          'hw.id': name,
          'hw.name': name,
          'hw.type': 'network',
          'hw.parent': device,
          'network.io.direction': direction,
        };

const part = (type: string, parent = '', place = type): Partial<Labels> => ({
  'hw.id': `${parent}/${place}`,
  'hw.type': type,
  'hw.parent': parent,
});

const TEMPERATURE = { name: 'hw.temperature', description: 'Temperature at a sensor.' };
const UTILIZATION = {
  name: 'hw.gpu.utilization',
  description: "Share of the driver's latest period in which the GPU had work.",
};
const ERRORS = { name: 'hw.errors', description: 'Errors that a component has had.', unit: '{error}' };

/** By field name. */
export const CONVENTIONS: Partial<Record<string, Convention>> = {
  pcie_switch_temperature_celsius: {
    ...TEMPERATURE,
    attributes: (labels) => ({ ...part('temperature', labels.switch, 'chip'), 'hw.sensor_location': 'chip' }),
  },
  gpu_temperature_celsius: {
    ...TEMPERATURE,
    attributes: ({ device, sensor }) => ({ ...part('temperature', device, sensor), 'hw.sensor_location': sensor }),
  },
  gpu_fan_speed_ratio: {
    name: 'hw.fan.speed_ratio',
    description: "A fan's speed, as a share of its rated speed.",
    attributes: ({ device }) => part('fan', device),
  },
  gpu_utilization_ratio: { ...UTILIZATION, attributes: gpu({ 'hw.gpu.task': 'general' }) },
  gpu_memory_used_bytes: {
    name: 'hw.gpu.memory.usage',
    description: 'Allocated GPU memory.',
    isUpDown: true,
    attributes: gpu(),
  },
  gpu_memory_capacity_bytes: {
    name: 'hw.gpu.memory.limit',
    description: 'All memory of the GPU.',
    isUpDown: true,
    attributes: gpu(),
  },
  gpu_power_watts: { name: 'hw.power', description: 'Power that a component draws.', attributes: gpu() },
  gpu_energy_joules_total: { name: 'hw.energy', description: 'Energy that a component has used.', attributes: gpu() },
  gpu_ecc_errors_total: { ...ERRORS, attributes: (labels) => gpu({ 'error.type': labels.severity })(labels) },
  net_errors_total: { ...ERRORS, attributes: network() },
  net_packets_total: {
    name: 'hw.network.packets',
    description: 'Packets through the interface.',
    unit: '{packet}',
    attributes: network(),
  },
};

for (const task of ['encoder', 'decoder']) {
  CONVENTIONS[`gpu_${task}_utilization_ratio`] = { ...UTILIZATION, attributes: gpu({ 'hw.gpu.task': task }) };
}

for (const direction of DIRECTIONS) {
  CONVENTIONS[`gpu_pcie_${direction}_bytes_total`] = {
    name: 'hw.gpu.io',
    description: 'Bytes into or out of the GPU over PCIe.',
    attributes: gpu({ 'network.io.direction': direction }),
  };
  CONVENTIONS[`net_${direction}_bytes_total`] = {
    name: 'hw.network.io',
    description: 'Bytes through the interface.',
    attributes: network(direction),
  };
}
