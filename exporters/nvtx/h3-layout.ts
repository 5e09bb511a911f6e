import type { Series } from '../../src/model/table.js';
import { asLevel, type Layout, PERCENT, type Row } from './layout.js';

const ERROR_NAMES: Readonly<Record<string, string>> = {
  bad_tlp: 'BadTLP',
  bad_dllp: 'BadDLLP',
  receiver: 'RxErr',
  recovery: 'RecDiag',
};

function rowOf({ field, labels, direction, link }: Series): Omit<Row, 'domain'> | undefined {
  const side = direction === 'receive' ? 'RX' : 'TX';
  const group = `Port_${String(link?.port)}_${String(field.module)}`;
  if (field.role === 'rate') return { group, name: `${side}_MBs`, unit: 'MiB/s', scale: 2 ** -20 };
  if (field.role === 'utilization') return { group, name: `${side}_Util`, ...PERCENT };
  if (field.role === 'errors') return { group, name: ERROR_NAMES[labels.type], unit: '', scale: 1 };
  if (field.module === 'temperature') return { group: 'temperature', name: 'Temperature', unit: '°C', scale: 1 };
  return undefined;
}

/** The rows of H3 Platform's h3_sw_counters plugin: switches only, with its names and units. */
export const h3Layout: Layout = (series, { device, chip, simulated }) => {
  const row = rowOf(series);
  if (!row || !chip) return undefined;
  const model = simulated ? `Simulated-${chip.model}` : chip.model;
  return { ...row, domain: `H3P_PCIe_Switch/${asLevel(model)}_${chip.index}(${device})` };
};
