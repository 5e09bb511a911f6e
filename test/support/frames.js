import { frameBytes, Frames } from '../../dist/src/native/frames.js';

/** Frames as a native sampler would queue them. Each is `{ start, end, values: { slot: integer } }`. */
export function makeFrames(slots, list) {
  const words = frameBytes(slots) / 8;
  const all = new BigUint64Array(words * list.length);
  list.forEach(({ start, end, readTime = 0, sequence, missed = 0, values }, index) => {
    const frame = all.subarray(index * words);
    frame.set([start, end, readTime, sequence ?? index, missed].map(BigInt));
    for (const [slot, value] of Object.entries(values)) {
      frame[5 + Number(slot)] = BigInt(value);
      frame[5 + slots + (slot >> 6)] |= 1n << BigInt(slot & 63);
    }
  });
  return new Frames(new Uint8Array(all.buffer), slots);
}
