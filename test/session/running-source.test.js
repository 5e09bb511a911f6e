import assert from 'node:assert/strict';
import { RunningSource } from '../../dist/src/session/running-source.js';
import { PolledFeed } from '../../dist/src/sampling/polled-feed.js';
import { NativeFeed } from '../../dist/src/sampling/native-feed.js';
import { Failure } from '../../dist/src/support/errors.js';
import { sample } from '../support/batches.js';
import { eventually } from '../support/cli.js';
import { RECEIVERS } from '../support/counters.js';
import { smallServer } from '../support/pci-tree.js';

const FAILURES = 'lanescope_source_failures_total';
const told = (events) => events.map(({ kind, message }) => `${kind}: ${message}`);

describe('a source of a session', () => {
  /** A source whose discoveries are given, with the events that it has reported. */
  function running(...later) {
    const source = new RunningSource({ source: 'test', required: false, again: async () => later.shift() });
    const events = [];
    return { source, told: () => told((events.push(...source.output.take().events), events)) };
  }

  for (const [how, fail] of Object.entries({
    throws: () => assert.fail('broken'),
    rejects: async () => assert.fail('broken'),
  })) {
    it(`is reported once when its poll ${how} from the very first read, and again when it works`, async () => {
      let reads = 0;
      const poll = { interval: 1e7, read: () => (++reads <= 3 ? fail() : Promise.resolve([])) };
      const { source, told } = running();
      source.start({ start: (output) => [new PolledFeed(poll, output)] });
      await eventually(() => reads > 4);
      await source.close();
      assert.deepEqual(told(), ['lost: test cannot be read: broken', 'restored: test is back']);
    });
  }

  it('is tried again after a failure to find it, and after one to start it', async () => {
    const feed = { collect() {}, checkStall() {}, async stop() {} };
    const { source, told } = running({ start: () => assert.fail('broken') }, { start: () => [feed] });
    assert.equal(source.start(new Failure('no driver')).message, 'no driver');
    await eventually(() => source.feeds.length > 0);
    await source.close();
    assert.deepEqual([told(), source.output.costs.failures], [['lost: no driver', 'restored: test is back'], 1]);
  });

  it('goes down alone when it throws, is counted, and comes back with its totals', async () => {
    const { tree, field, write } = RECEIVERS.net();
    write(900);
    const { collect } = NativeFeed.prototype;
    let isBroken = false;
    const up = (sofar, labels) => sofar.measured('lanescope_source_up', labels).map(({ value }) => value);
    try {
      const run = await sample({ source: 'net,pcie', sysfs: tree.sysfs }, (sofar) => {
        const total = sofar.last(`${field}_total`);
        if (total === 900) write(5);
        if (total === 905 && !isBroken) {
          isBroken = true;
          NativeFeed.prototype.collect = () => {
            NativeFeed.prototype.collect = collect;
            throw new Error('broken');
          };
        }
        if (sofar.events.length === 2) write(7);
        return total === 907;
      });
      assert.deepEqual(told(run.events), [
        'lost: The net source has failed, and will be started anew: broken',
        'restored: net is back',
      ]);
      assert.deepEqual([run.last(FAILURES, { source: 'net' }), run.last(FAILURES, { source: 'pcie' })], [1, 0]);
      assert.deepEqual(
        [up(run, { source: 'net' }).includes(0), up(run, { source: 'pcie' }).includes(0)],
        [true, false],
      );
      assert.equal(run.last('lanescope_source_up', { source: 'net' }), 1);
    } finally {
      NativeFeed.prototype.collect = collect;
    }
  });

  it('joins within 30 s when its first device comes late, and has no health until then', async () => {
    const tree = smallServer();
    const late = ['net', 'infiniband', 'block'];
    let fields;
    const run = await sample({ sysfs: tree.sysfs, interval: 100 }, (sofar) => {
      fields ??= late.map((source) => {
        assert.deepEqual(sofar.windows(FAILURES, { source }), []);
        const { field, write } = RECEIVERS[source](tree);
        write(1);
        return `${field}_total`;
      });
      return fields.every((name) => sofar.last(name));
    });
    assert.deepEqual(
      fields.map((name) => run.last(name)),
      [1, 4, 512],
    );
    const news = run.events.filter(({ source }) => late.includes(source));
    assert.deepEqual(
      news.map(({ source, severity }) => [source, severity]).sort(),
      late.sort().map((name) => [name, 'info']),
    );
  });
});
