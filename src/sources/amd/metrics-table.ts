// Decodes amdgpu's gpu_metrics file. The layouts are those of the kernel's kgd_pp_interface.h.

import { scaled } from '../../sampling/counter.js';

/** What we take from a table, each with the size of its usual unit in the field's. */
export const UNITS = {
  edge: 1,
  junction: 1,
  memoryTemperature: 1,
  utilization: 0.01,
  memoryActivity: 0.01,
  power: 1,
  energy: 2 ** -16,
  graphicsClock: 1e6,
  memoryClock: 1e6,
  recoveries: 1,
  replay: 1,
  replay_rollover: 1,
  nak_sent: 1,
  nak_received: 1,
  xgmiRead: 1024,
  xgmiWrite: 1024,
};
export type Metric = keyof typeof UNITS;

/** In the fields' units, with a value for each instance. NaN where the firmware has none. */
export type Metrics = Partial<Record<Metric, readonly number[]>>;

interface Member {
  readonly at: number;
  readonly bytes: number;
  readonly count?: number;
  readonly unit?: number;
}
type Layout = Partial<Record<Metric, Member>>;

export const XGMI_LINKS = 8;
const HEADER_BYTES = 4;

const u16 = (at: number, unit?: number): Member => ({ at, bytes: 2, unit });
const u32 = (at: number, unit?: number): Member => ({ at, bytes: 4, unit });
const u64 = (at: number, count?: number): Member => ({ at, bytes: 8, count });

/** Up to 1.3 the kernel gives no unit for the energy, so it is left out. */
const DISCRETE: Layout = {
  edge: u16(4),
  junction: u16(6),
  memoryTemperature: u16(8),
  utilization: u16(16),
  memoryActivity: u16(18),
  power: u16(22),
  graphicsClock: u16(54),
  memoryClock: u16(58),
};

/** From 1.4 on, tables differ in where four runs of members begin. Their PCIe bandwidth has no agreed unit. */
function instinct(energy: number, pcie: number, xgmi: number, clocks: number): Layout {
  return {
    ...{ junction: u16(4), memoryTemperature: u16(6), power: u16(10), utilization: u16(12), memoryActivity: u16(14) },
    ...{ energy: u64(energy), recoveries: u64(pcie), replay: u64(pcie + 8), replay_rollover: u64(pcie + 16) },
    ...(xgmi > pcie + 24 && { nak_sent: u32(pcie + 24), nak_received: u32(pcie + 28) }),
    ...{ xgmiRead: u64(xgmi, XGMI_LINKS), xgmiWrite: u64(xgmi + 64, XGMI_LINKS) },
    ...{ graphicsClock: u16(clocks), memoryClock: u16(clocks + 40) },
  };
}

/** Before 2.4, chips that share a version disagree on the units of activity and power. */
const APU: Layout = { edge: u16(4, 0.01), graphicsClock: u16(76), memoryClock: u16(80) };

/** By exact version, with the size where that is fixed. From 1.6 on, a tail that we do not read has grown in place. */
const LAYOUTS = new Map<string, { readonly layout: Layout; readonly size?: number }>([
  ['1.1', { size: 96, layout: DISCRETE }],
  ['1.2', { size: 104, layout: DISCRETE }],
  ['1.3', { size: 120, layout: DISCRETE }],
  ['1.4', { size: 288, layout: instinct(24, 80, 104, 240) }],
  ['1.5', { size: 360, layout: instinct(88, 144, 176, 312) }],
  ['1.6', { layout: instinct(16, 96, 128, 264) }],
  ['1.7', { layout: instinct(24, 104, 136, 296) }],
  ['1.8', { layout: instinct(24, 104, 136, 296) }],
  ['2.1', { size: 120, layout: APU }],
  ['2.2', { size: 128, layout: { ...APU, utilization: u16(28) } }],
  ['2.3', { size: 152, layout: APU }],
  ['2.4', { size: 168, layout: { ...APU, utilization: u16(28, 1e-4), power: u16(40, 1e-3) } }],
  [
    '3.0',
    {
      size: 264,
      layout: { utilization: u16(42), power: u32(112, 1e-3), graphicsClock: u16(174), memoryClock: u16(186) },
    },
  ],
]);

/** Version 1.9 tags each value. By the id in a tag: what it is, and the unit that the tag must name. */
const TAG_UNITS = { none: 0, megahertz: 1, celsius: 2, watts: 3, kilobytes: 9, percent: 10 };
const TAGS = new Map<number, readonly [Metric, number]>([
  [0, ['junction', TAG_UNITS.celsius]],
  [1, ['memoryTemperature', TAG_UNITS.celsius]],
  [3, ['power', TAG_UNITS.watts]],
  [4, ['utilization', TAG_UNITS.percent]],
  [5, ['memoryActivity', TAG_UNITS.percent]],
  [7, ['energy', TAG_UNITS.none]],
  [24, ['recoveries', TAG_UNITS.none]],
  [25, ['replay', TAG_UNITS.none]],
  [26, ['replay_rollover', TAG_UNITS.none]],
  [27, ['nak_sent', TAG_UNITS.none]],
  [28, ['nak_received', TAG_UNITS.none]],
  [29, ['xgmiRead', TAG_UNITS.kilobytes]],
  [30, ['xgmiWrite', TAG_UNITS.kilobytes]],
  [33, ['graphicsClock', TAG_UNITS.megahertz]],
  [37, ['memoryClock', TAG_UNITS.megahertz]],
]);

/** Undefined if the tags do not add up to the table. */
function taggedLayout(table: Buffer): Layout | undefined {
  if (table.length < HEADER_BYTES + 4) return undefined;
  const layout: Layout = {};
  let at = HEADER_BYTES + 4;
  for (let left = table.readInt32LE(HEADER_BYTES); left > 0; left--) {
    if (at + 8 > table.length) return undefined;
    const tag = table.readUInt32LE(at);
    const [unit, type, id, count] = [tag >>> 24, (tag >>> 20) & 15, (tag >>> 10) & 1023, tag & 1023];
    // Types go u8, s8, u16, s16 and so on to s64.
    if (type > 7) return undefined;
    const bytes = 1 << (type >> 1);
    const known = TAGS.get(id);
    if (known?.[1] === unit && type % 2 === 0) layout[known[0]] = { at: at + 8, bytes, count };
    at += 8 + bytes * count;
  }
  return at === table.length ? layout : undefined;
}

/** All ones means that the firmware does not offer it. */
function integerAt(table: Buffer, at: number, bytes: number): number {
  if (table.subarray(at, at + bytes).every((byte) => byte === 0xff)) return NaN;
  return bytes === 8 ? Number(table.readBigUInt64LE(at)) : table.readUIntLE(at, bytes);
}

/** The table's values, or why it cannot be decoded. */
export function decodeMetrics(file: Buffer): Metrics | string {
  const size = file.length >= HEADER_BYTES ? file.readUInt16LE(0) : 0;
  if (size < HEADER_BYTES || size > file.length) return 'its gpu_metrics file is no valid table';
  const table = file.subarray(0, size);
  const version = `${table[2]}.${table[3]}`;
  const known = version === '1.9' ? { layout: taggedLayout(table), size } : LAYOUTS.get(version);
  if (!known) return `its gpu_metrics table has version ${version}, which Lanescope does not know`;

  const members = Object.entries(known.layout ?? {}) as [Metric, Member][];
  const fits = members.every(([, { at, bytes, count = 1 }]) => at + bytes * count <= size);
  if (!known.layout || !fits || (known.size ?? size) !== size) {
    return `its gpu_metrics table of ${size} bytes does not fit version ${version}`;
  }
  const metrics: Metrics = {};
  for (const [name, { at, bytes, count = 1, unit = UNITS[name] }] of members) {
    metrics[name] = Array.from({ length: count }, (_, index) =>
      scaled(integerAt(table, at + index * bytes, bytes), unit),
    );
  }
  return metrics;
}
