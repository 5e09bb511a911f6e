import assert from 'node:assert/strict';
import fc from 'fast-check';
import { Counter } from '../../dist/src/sampling/counter.js';

const MS = 1e6;
const TB = 10n ** 12n;
const ONES = 2n ** 64n - 1n;
/** Bytes per second. */
const CAPACITY = 3.125e9;

/** A counter that is read every `tick` milliseconds. */
class Rig {
  time = 0;
  verdicts = [];

  constructor({ capacity, tick = 10, ...shape } = {}) {
    this.tick = tick;
    this.counter = Object.assign(new Counter(shape), { capacity });
  }

  get total() {
    return BigInt(this.counter.origin) + BigInt(this.counter.offset);
  }

  read(value, times = 1) {
    const reading = BigInt(value);
    for (let count = 0; count < times; count++) {
      this.time += this.tick * MS;
      this.verdicts.push(this.counter.take(Number(reading >> 32n), Number(reading & 0xffffffffn), this.time));
    }
    return this;
  }

  totals(...readings) {
    return readings.map((reading) => Number(this.read(reading).total));
  }
}

describe('the rule for counters', () => {
  it('adds nothing twice after a blink, however small the count, and with or without a capacity', () => {
    for (const shape of [{}, { capacity: CAPACITY }, { bits: 32 }]) {
      for (const count of [1n, 7n, 3_000_000_000n]) {
        const rig = new Rig(shape).read(count).read(0, 35);
        assert.deepEqual([rig.total, rig.counter.increase], [count, NaN]);
        assert.deepEqual([rig.read(count + 5n).total, rig.verdicts.at(-1)], [count + 5n, 'dropped']);
      }
    }
  });

  it('counts the traffic of a blink that lasts for minutes', () => {
    const rig = new Rig({ capacity: CAPACITY, tick: 1000 }).read(50n * TB).read(0, 600);
    assert.equal(rig.read(51n * TB).total, 51n * TB);
  });

  it('adds nothing twice when part of a sum drops out for a moment', () => {
    assert.deepEqual(new Rig().totals(1000, 500, 510, 1030), [1000, 1000, 1010, 1030]);
    assert.deepEqual(new Rig().totals(1_000_000, 999_900, 1_000_050), [1_000_000, 1_000_000, 1_000_050]);
  });

  it('goes on counting when a sum loses a part for good', () => {
    const rig = new Rig().read(1_000_000).read(950_000).read(950_010, 300);
    assert.equal(rig.read(950_030).total, 1_000_030n);
  });

  it('takes a reset for a reset, also when the counter passes its old value', () => {
    assert.deepEqual(new Rig().totals(1000, 0, 400, 800, 1200), [1000, 1000, 1400, 1800, 2200]);
    assert.equal(new Rig().read(1000).read(400, 201).total, 1400n);
    assert.equal(new Rig({ tick: 1000 }).read(3).read(0, 61).read(3).total, 6n);
  });

  it('drops a leap, and counts on whether the counter comes back or stays', () => {
    const leap = () => new Rig({ capacity: CAPACITY }).read(1000).read(50n * TB);
    assert.deepEqual([leap().total, leap().verdicts], [1000n, ['counted', 'dropped']]);
    assert.deepEqual(leap().totals(1200, 1300), [1200, 1300]);
    assert.deepEqual(leap().totals(50n * TB + 200n), [1200]);
  });

  it('takes all ones for no measurement, in 32 bits or more', () => {
    for (const ones of [2n ** 32n - 1n, 2n ** 62n - 1n, ONES]) {
      const rig = new Rig();
      assert.deepEqual(rig.totals(ones, 10, ones, 12), [0, 10, 10, 12]);
      assert.deepEqual(rig.verdicts, ['blank', 'counted', 'blank', 'counted']);
    }
  });

  it('unwraps 32 and 64 bits exactly, and sees no wrap in a blink', () => {
    assert.equal(new Rig({ bits: 32 }).read(2n ** 32n - 3n).read(4).total, 2n ** 32n + 4n);
    assert.equal(new Rig().read(ONES - 2n).read(4).total, 2n ** 64n + 4n);
    assert.deepEqual(new Rig({ bits: 32, fastest: 64e9 }).totals(4e9, 0, 4e9 + 7, 3), [0, 0, 7, 2 ** 32 - 4e9 + 3]);
  });

  it('stops believing a capacity that is steadily outrun, and loses no traffic to it', () => {
    const rig = new Rig({ capacity: CAPACITY, ceiling: 200e9 });
    for (let tick = 0; tick <= 1000; tick++) rig.read(tick * 125e6);
    assert.deepEqual([rig.total, rig.counter.refutedCapacity], [125_000_000_000n, CAPACITY]);
  });

  describe('whatever a counter does', () => {
    const MAX_STEP = 31_250_000n;
    const ticks = fc.integer({ min: 1, max: 250 });
    const garbage = fc.bigInt(2n ** 56n, 2n ** 60n);
    const troubles = fc.oneof(
      fc.record({ kind: fc.constantFrom('blink', 'ones', 'stick', 'half'), ticks: fc.integer({ min: 1, max: 150 }) }),
      fc.record({ kind: fc.constant('step'), ticks }),
      fc.record({ kind: fc.constantFrom('spike', 'leap'), ticks, garbage }),
      fc.record({ kind: fc.constant('reset'), ticks }),
    );
    const episodes = fc.array(fc.tuple(troubles, fc.bigInt(1n, MAX_STEP)), { maxLength: 8 });

    /** Checks each reading against the one before, and against all that the link can have carried since the first. */
    function watched(rig, first) {
      let last = rig.read(first).total;
      const base = last;
      return (reading) => {
        const { total } = rig.read(reading);
        assert.ok(total >= last, 'a total fell');
        assert.ok(Number(total - base) <= CAPACITY * 1.1 * (rig.time / 1e9 + 3), 'a total outran its link');
        last = total;
      };
    }

    it('adds up exactly the bytes that were carried, with troubles between good stretches', () => {
      const run = (first, list) => {
        const rig = new Rig({ capacity: CAPACITY, ceiling: 200e9 });
        const read = watched(rig, first);
        let [register, carried] = [first, first];
        const carry = (bytes) => {
          register = BigInt.asUintN(64, register + bytes);
          carried += bytes;
        };
        for (const [{ kind, ticks, garbage }, step] of list) {
          // A count that one tick can make up looks the same after a reset as after a blink.
          if (kind === 'reset' && register <= step) continue;
          const before = register;
          // What it carried in the very tick of a leap is lost with it.
          if (kind === 'leap') read((register = BigInt.asUintN(62, register) + garbage));
          if (kind === 'reset') read((register = 0n));
          for (let tick = 1; tick <= ticks; tick++) {
            carry(step);
            const stale = tick % 100 === 0 ? register : register - BigInt(tick % 100) * step;
            const shown = {
              blink: 0n,
              ones: ONES,
              stick: before,
              half: before / 2n,
              step: stale,
              spike: before ^ (garbage ?? 0n),
            };
            read(shown[kind] ?? register);
          }
          for (let tick = 0; tick < 210; tick++) {
            carry(step);
            read(register);
          }
          assert.equal(rig.total, carried, `after ${kind}`);
        }
      };
      fc.assert(fc.property(fc.bigInt(10n ** 9n, 10n ** 15n), episodes, run), { seed: 16, numRuns: 300 });
    });

    it('adds up exactly through the wraps of 32 bits, with blinks and all ones between', () => {
      const ticks = fc.array(fc.tuple(fc.bigInt(1n, MAX_STEP), fc.constantFrom('', '', '', 'blink', 'ones')), {
        size: 'large',
      });
      const run = (first, list) => {
        const rig = new Rig({ bits: 32, fastest: CAPACITY });
        const read = watched(rig, first);
        let carried = 0n;
        for (const [step, trouble] of list) {
          if (trouble) read(trouble === 'blink' ? 0n : 2n ** 32n - 1n);
          read(BigInt.asUintN(32, first + (carried += step)));
          if (rig.verdicts.at(-1) !== 'blank') assert.equal(rig.total, carried);
        }
      };
      fc.assert(fc.property(fc.bigInt(2n ** 32n - 2n ** 28n, 2n ** 32n - 2n), ticks, run), { seed: 17 });
    });

    it('has a total that never falls and never outruns its link, with troubles on top of each other', () => {
      const reading = fc.oneof(
        fc.constantFrom(0n, ONES),
        ...[8n, 33n, 40n, 64n].map((bits) => fc.bigInt(0n, 2n ** bits - 1n)),
      );
      const run = (bits, readings) => {
        const read = watched(new Rig({ bits, capacity: CAPACITY, ceiling: 200e9 }), 5n);
        for (const [each, times] of readings) for (let time = 0; time < times; time++) read(BigInt.asUintN(bits, each));
      };
      const readings = fc.array(fc.tuple(reading, fc.constantFrom(1, 1, 1, 250)), { size: 'medium' });
      fc.assert(fc.property(fc.constantFrom(32, 64), readings, run), { seed: 18, numRuns: 200 });
    });
  });
});
