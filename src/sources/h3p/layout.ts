// The frames of native/readers/h3p_reader.h, which explains each slot.

// prettier-ignore
export const CHIP_SLOT = {
  alive: 0, observed: 1, heldUp: 2, jitter: 3, sweep: 4, refused: 5, temperature: 6, temperatureStatus: 7,
} as const;
export const PORT_SLOT = { bytes: 0, packets: 2, errors: 4, link: 8, mix: 9 } as const;

/** What the reader is asked to read: a sum of these. Packets and their mix need bytes. */
export const PART = { bytes: 1, packets: 2, errors: 4, temperature: 8, mix: 16, link: 32 } as const;

/** The first slot of the chip's `index`th port. Given the number of ports, the number of slots. */
export function firstSlotOf(index: number): number {
  return 8 + index * 15;
}
