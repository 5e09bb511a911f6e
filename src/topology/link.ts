/** Bytes per second of one lane, after line coding, by generation. The vendor's utilization uses the same figures. */
const LANE_RATES = [2.5e9 / 10, 5e9 / 10, ...[8e9, 16e9, 32e9, 64e9].map((speed) => (speed * 128) / 130 / 8)];
const WIDTHS = new Set([1, 2, 4, 8, 12, 16, 32]);

export function isLinkWidth(width: number): boolean {
  return WIDTHS.has(width);
}

/** Bytes per second in one direction. NaN unless it is a link that can exist. */
export function linkCapacity(generation: number, width: number): number {
  return isLinkWidth(width) ? LANE_RATES[generation - 1] * width : NaN;
}
