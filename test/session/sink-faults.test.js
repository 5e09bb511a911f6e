import assert from 'node:assert/strict';
import { join } from 'node:path';
import { IsolatedSink } from '../../dist/src/session/sinks/isolated-sink.js';
import { lanescope } from '../support/cli.js';
import { tempFolder, writeTree } from '../support/files.js';
import { batchOf } from '../support/made-up.js';
import { FIXTURE } from '../support/recordings.js';

describe('a sink in trouble', () => {
  it('gets every event, in order, although it is too slow for their batches', async () => {
    const messages = [];
    let resume;
    const held = new Promise((resolve) => (resume = resolve));
    const create = () => ({ write: ({ events }) => (messages.push(...events.map(({ message }) => message)), held) });
    const sink = await IsolatedSink.open({ name: 'slow', create }, () => undefined);
    const sent = Array.from({ length: 100 }, (_, index) => `XID ${index}`);
    for (const message of sent) sink.offer(batchOf([], [], [{ kind: 'xid', message }]));
    resume();
    await sink.close();
    assert.deepEqual([messages, sink.droppedBatches], [sent, 74]);
  });

  it('makes every command fail if it fails in close', async () => {
    const sink = join(
      writeTree({ 'sink.mjs': "export default () => ({ write() {}, close() { throw new Error('lost'); } });" }),
      'sink.mjs',
    );
    const live = ['-s', 'h3p', '--simulate'];
    const commands = [
      ['record', ...live, '--duration', '0.3', '-o', join(tempFolder(), 'r')],
      ['watch', ...live, '--count', '1'],
      ['replay', FIXTURE, '--speed', 'max'],
    ];
    const runs = await Promise.all(commands.map((args) => lanescope([...args, '--sink', sink])));
    assert.deepEqual(
      runs.map(({ status, stderr }) => [status, /failed: lost/.test(stderr)]),
      Array(3).fill([1, true]),
    );
  });
});
