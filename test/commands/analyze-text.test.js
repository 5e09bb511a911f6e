import assert from 'node:assert/strict';
import { FirstEvents } from '../../dist/src/tools/analyze/events.js';
import { assertRefusal, lanescope } from '../support/cli.js';
import { tempFolder } from '../support/files.js';

describe('the text of analyze and compare', () => {
  const options = { cwd: tempFolder(), env: { TZ: 'UTC' } };
  before(() => lanescope(['record', '--scenario', 'errors', '-s', 'h3p', '--duration', '2', '-o', 'r'], options));

  it('says what happened to a link, and when', async () => {
    const { stdout } = await lanescope(['analyze', 'r'], options);
    assert.match(stdout, /^2 events, in UTC:\n {2}[\d-]{10} [\d:]{8} .*errors began.*\n.*Port 16.*to Gen3 x8\n$/m);
  });

  it('lists the earliest events of several machines, and counts the rest', () => {
    const events = new FirstEvents();
    const batch = (kind, times) => ({
      wallClockOffset: 0,
      events: times.map((time) => ({ kind, time: time * 1e9, message: `at ${time}` })),
    });
    events.add(batch('notice', [0]));
    assert.equal(events.text(), '');
    events.add(batch('lost', [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]), 'a');
    events.add(batch('xid', [1]), 'b');
    assert.match(events.text(), /^12 events.*\n.* b: at 1\n(.* a: at \d+\n){9} {2}and 2 more/);
  });

  it('gives one instance no spread', async () => {
    const { stdout } = await lanescope(['compare', 'r', 'r'], options);
    assert.match(stdout, /\(1 and 1 instances\) +[\d.]+ s +[\d.]+ s +0%/);
  });

  it('says that there is no range to choose', async () => {
    assertRefusal(await lanescope(['analyze', 'r', '--range', 'load'], options), 1, /no NVTX ranges, so leave out/);
  });
});
