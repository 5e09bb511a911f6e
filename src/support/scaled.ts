/** `value * scale`, by division where the scale is a fraction: 41 * 0.01 is 0.41000000000000003, and 41 / 100 is not. */
export function scaled(value: number, scale: number): number {
  return scale < 1 ? value / (1 / scale) : value * scale;
}
