// The frames of native/readers/h3p_reader.h, which explains each slot.

export const CHIP_SLOT = { alive: 0, observed: 1, timingError: 2, temperature: 3, temperatureStatus: 4 } as const;
export const PORT_SLOT = { bytes: 0, packets: 2, errors: 4, link: 8 } as const;

/** What the reader is asked to read: a sum of these. Links are always read. */
export const PART = { bytes: 1, packets: 2, errors: 4, temperature: 8 } as const;

/** The first slot of the chip's `index`th port. Given the number of ports, the number of slots. */
export function firstSlotOf(index: number): number {
  return 5 + index * 9;
}
