import type { Frames } from '../../native/frames.js';
import { PORT_SLOT } from './layout.js';
import type { PortState } from './port-state.js';

/** Four error registers and the link, which follow each other in a frame. */
const REGISTERS = PORT_SLOT.link + 1 - PORT_SLOT.errors;
const MISSING = -1;

/** Links and error registers seldom change, so this finds the few ports that a frame has news of. */
export class PortStates {
  private readonly slots: Int32Array;
  private readonly registers: Float64Array;
  /** Those that want the next frame even if it holds the same. */
  private unsettled: readonly PortState[];

  private hasSeenLast = false;

  constructor(readonly all: readonly PortState[]) {
    this.slots = Int32Array.from(all, ({ slot }) => slot + PORT_SLOT.errors);
    this.registers = new Float64Array(all.length * REGISTERS);
    this.unsettled = all;
  }

  /** Those to give the frame to. Call it or `interrupt` for each frame, in order. */
  concernedBy(frames: Frames): readonly PortState[] {
    const { slots, registers } = this;
    const concerned = this.unsettled.filter(({ isSettled }) => !isSettled);
    for (let port = 0; port < slots.length; port++) {
      if (this.hasSeenLast && frames.repeats(slots[port], REGISTERS)) continue;
      let hasChanged = false;
      for (let slot = slots[port], at = port * REGISTERS, end = slot + REGISTERS; slot < end; slot++, at++) {
        const register = frames.has(slot) ? frames.low(slot) : MISSING;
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
