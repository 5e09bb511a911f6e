const HEADER = { start: 0, end: 1, readTime: 2, sequence: 3, missed: 4, words: 5 } as const;

export function frameBytes(slots: number): number {
  return (HEADER.words + slots + Math.ceil(slots / 64)) * 8;
}

/** A cursor over frames laid out as in native/sampler/frame.h. It starts before the first. */
export class Frames {
  readonly count: number;
  private readonly halves: Uint32Array;
  private readonly stride: number;
  /** In halves: where the frame begins, and its values, and their validity bits. */
  private at: number;
  private valuesAt = 0;
  private validityAt = 0;

  /** `bytes` must be aligned to 8 and hold whole frames. */
  constructor(
    readonly bytes: Uint8Array,
    private readonly slots: number,
  ) {
    this.halves = new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.byteLength / 4);
    this.stride = frameBytes(slots) >> 2;
    this.count = this.halves.length / this.stride;
    this.at = -this.stride;
  }

  /** Moves to the next frame. After the last it returns false and rewinds. */
  next(): boolean {
    this.at += this.stride;
    this.valuesAt = this.at + HEADER.words * 2;
    this.validityAt = this.valuesAt + this.slots * 2;
    if (this.at < this.halves.length) return true;
    this.at = -this.stride;
    return false;
  }

  get start(): number {
    return this.word(HEADER.start);
  }
  get end(): number {
    return this.word(HEADER.end);
  }
  get readTime(): number {
    return this.word(HEADER.readTime);
  }
  get sequence(): number {
    return this.word(HEADER.sequence);
  }
  get missed(): number {
    return this.word(HEADER.missed);
  }

  has(slot: number): boolean {
    return ((this.halves[this.validityAt + (slot >> 5)] >> (slot & 31)) & 1) === 1;
  }

  /** A slot's low and high 32 bits. Meaningless unless it `has` a value. */
  low(slot: number): number {
    return this.halves[this.valuesAt + slot * 2];
  }
  high(slot: number): number {
    return this.halves[this.valuesAt + slot * 2 + 1];
  }

  /** A slot as an unsigned integer; NaN if it has no value. */
  integer(slot: number): number {
    return this.has(slot) ? this.low(slot) + this.high(slot) * 2 ** 32 : NaN;
  }

  /** Puts `integer(slot + shift)` of each of these slots `into` an array. */
  integers(slots: Int32Array, shift: number, into: Float64Array): void {
    const { halves, valuesAt, validityAt } = this;
    for (let index = 0; index < slots.length; index++) {
      const slot = slots[index] + shift;
      const at = valuesAt + slot * 2;
      into[index] = (halves[validityAt + (slot >> 5)] >> (slot & 31)) & 1 ? halves[at] + halves[at + 1] * 2 ** 32 : NaN;
    }
  }

  /** A quick proof that the low halves of so many slots are as in the frame before. It may miss that they are. */
  repeats(first: number, count: number): boolean {
    const { halves, stride, valuesAt, validityAt } = this;
    if (this.at === 0) return false;
    let difference = 0;
    for (let at = valuesAt + first * 2, end = at + count * 2; at < end; at += 2)
      difference |= halves[at] ^ halves[at - stride];
    for (let at = validityAt + (first >> 5), last = validityAt + ((first + count - 1) >> 5); at <= last; at++)
      difference |= halves[at] ^ halves[at - stride];
    return difference === 0;
  }

  /** A slot that the reader filled with a double; NaN if it has no value. */
  double(slot: number): number {
    const offset = this.bytes.byteOffset + this.at * 4 + (HEADER.words + slot) * 8;
    return this.has(slot) ? new DataView(this.bytes.buffer).getFloat64(offset, true) : NaN;
  }

  private word(index: number): number {
    return this.halves[this.at + index * 2] + this.halves[this.at + index * 2 + 1] * 2 ** 32;
  }
}
