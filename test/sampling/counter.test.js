import assert from 'node:assert/strict';
import fc from 'fast-check';
import { Counter } from '../../dist/src/sampling/counter.js';

function totalsOf(shape, readings) {
  const counter = new Counter(shape);
  return readings.map(BigInt).map((reading) => {
    counter.advance(Number(reading >> 32n), Number(reading & 0xffffffffn));
    return BigInt(counter.origin) + BigInt(counter.offset);
  });
}

const runningSums = (first, steps) => steps.reduce((sums, step) => [...sums, sums.at(-1) + step], [first]);

describe('Counter', () => {
  for (const bits of [8, 16, 32]) {
    it(`unwraps a ${bits}-bit register that moves by under half its range`, () => {
      const range = 2n ** BigInt(bits);
      fc.assert(
        fc.property(
          fc.bigInt(0n, range - 1n),
          fc.array(fc.bigInt(0n, range / 2n - 1n), { size: 'medium' }),
          (first, steps) => {
            const truth = runningSums(first, steps);
            assert.deepEqual(
              totalsOf(
                { bits },
                truth.map((total) => total % range),
              ),
              truth,
            );
          },
        ),
        { seed: bits },
      );
    });
  }

  it('unwraps any step of a register that is known to wrap, and starts its total at 0', () => {
    fc.assert(
      fc.property(fc.bigInt(0n, 2n ** 32n - 1n), fc.array(fc.bigInt(0n, 2n ** 32n - 1n)), (first, steps) => {
        const readings = runningSums(first, steps).map((total) => total % 2n ** 32n);
        assert.deepEqual(totalsOf({ bits: 32, fastest: 1 }, readings), runningSums(0n, steps));
      }),
      { seed: 1 },
    );
  });

  it('keeps all 64 bits, also when scaled', () => {
    fc.assert(
      fc.property(fc.bigInt(0n, 2n ** 61n), fc.array(fc.bigInt(0n, 2n ** 48n)), (first, steps) => {
        const readings = runningSums(first, steps);
        assert.deepEqual(
          totalsOf({ scale: 4 }, readings),
          readings.map((reading) => reading * 4n),
        );
      }),
      { seed: 2 },
    );
  });

  it('never falls, whatever the register does', () => {
    fc.assert(
      fc.property(fc.constantFrom(8, 16, 32, 64), fc.array(fc.bigInt(0n, 2n ** 64n - 1n)), (bits, readings) => {
        const totals = totalsOf(
          { bits },
          readings.map((reading) => BigInt.asUintN(bits, reading)),
        );
        assert.ok(totals.every((total, index) => index === 0 || total >= totals[index - 1]));
      }),
      { seed: 3 },
    );
  });

  it('takes a reset for a reset, not for four billion errors', () => {
    assert.deepEqual(totalsOf({ bits: 32 }, [1000, 3, 5]), [1000n, 1003n, 1005n]);
  });
});
