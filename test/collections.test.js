import assert from 'node:assert/strict';
import { mayHaveNaN } from '../dist/src/support/collections.js';

describe('looking for a missing value', () => {
  it('finds one at any place of any length, and none among numbers', () => {
    for (let length = 0; length < 14; length++) {
      const values = Float64Array.from({ length }, (_, index) => index * 1e18);
      assert.equal(mayHaveNaN(values), false);
      for (let at = 0; at < length; at++) assert.equal(mayHaveNaN(values.with(at, NaN)), true, `${at} of ${length}`);
    }
  });
});
