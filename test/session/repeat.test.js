import assert from 'node:assert/strict';
import { repeat } from '../../dist/src/support/repeat.js';
import { eventually } from '../support/cli.js';

describe('timers that share a wake-up', () => {
  it('stop one by one, and start anew after the last has stopped', async () => {
    const counts = [0, 0, 0];
    const start = (index) => repeat(20e6, () => counts[index]++);
    const [stopFirst, stopSecond] = [0, 1].map(start);
    await eventually(() => counts[0] > 0 && counts[1] > 0);
    stopFirst();
    const [first, second] = counts;
    await eventually(() => counts[1] > second + 2);
    stopSecond();
    const last = counts[1];
    start(2)();
    const stopThird = start(2);
    await eventually(() => counts[2] > 2).finally(stopThird);
    assert.deepEqual(counts.slice(0, 2), [first, last]);
  });
});
