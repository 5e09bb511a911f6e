import type { Frames } from '../../native/frames.js';
import type { PortState } from './port-state.js';

/** Four error registers and the link. */
const REGISTERS = 5;
const MISSING = -1;

/** Links and error registers seldom change, so this finds the few ports that a frame has news of. */
export class PortStates {
  /** By port, then register. */
  private readonly slots: Int32Array;
  private readonly registers: Float64Array;
  /** Those that want the next frame even if it holds the same. */
  private unsettled: readonly PortState[];

  private hasSeenLast = false;

  constructor(readonly all: readonly PortState[]) {
    this.slots = Int32Array.from(
      all.flatMap(({ slots: { errors, link } }) => [errors, errors + 1, errors + 2, errors + 3, link]),
    );
    this.registers = new Float64Array(all.length * REGISTERS);
    this.unsettled = all;
  }

  /** Those to give the frame to. Call it or `interrupt` for each frame, in order. */
  concernedBy(frames: Frames): readonly PortState[] {
    const { slots, registers } = this;
    const concerned = this.unsettled.filter(({ isSettled }) => !isSettled);
    const isSame =
      this.hasSeenLast && slots.length > 0 && frames.repeats(slots[0], slots[slots.length - 1] + 1 - slots[0]);
    for (let port = 0; !isSame && port < this.all.length; port++) {
      let hasChanged = false;
      for (let at = port * REGISTERS, end = at + REGISTERS; at < end; at++) {
        const register = frames.has(slots[at]) ? frames.low(slots[at]) : MISSING;
        if (register === registers[at]) continue;
        registers[at] = register;
        hasChanged = true;
      }
      if (hasChanged && this.all[port].isSettled) concerned.push(this.all[port]);
    }
    this.hasSeenLast = true;
    return (this.unsettled = concerned);
  }

  /** The chip is away. */
  interrupt(): void {
    for (const port of this.all) port.mayHaveBeenReset = true;
    this.unsettled = this.all;
    this.hasSeenLast = false;
  }
}
