// The fixture was made by the first release, from the simulator's "errors" scenario and a made-up sysfs.
// Every later release must read it, so it is never made again. The figures are those that its live session gave.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { lanescope } from '../support/cli.js';
import { writeTree } from '../support/files.js';
import { FIXTURE, readRecording } from '../support/recordings.js';
import { tally } from '../support/tally.js';

describe('a recording in format 1', () => {
  it('is the one that was committed', () => {
    assert.equal(
      createHash('sha256').update(readFileSync(FIXTURE)).digest('hex'),
      'c5d7919844710e3769285c94c171e51fd564ca765741ccbebfdede093ada6fdf',
    );
  });

  it('gives its values, events and machine', async () => {
    const { batches, notice, machine } = await readRecording(FIXTURE);
    const sums = tally(batches);
    const all = Object.values(sums);
    assert.deepEqual([notice, all.length, all.reduce((sum, { count }) => sum + count, 0)], [undefined, 96, 3916]);
    assert.deepEqual(sums['pcie_switch_port_receive_bytes_total["5100:01:00.0","32"]'], {
      count: 59,
      sum: 1710632877729,
      total: '57166243091',
    });
    assert.equal(sums['pcie_switch_observed_seconds_total["5100:01:00.0"]'].sum, 170.56429512500011);
    assert.equal(sums['net_receive_bytes_total["fake0",null]'].total, '18446744073709551613');
    assert.equal(sums['net_receive_bytes_total["fake1",null]'].count, 8, 'an interface that came late');
    assert.deepEqual(
      batches.flatMap(({ events }) => events.map(({ kind }) => kind)),
      ['error-burst', 'link-change'],
    );
    assert.equal(machine.host, 'example');
    const { depth, kind, link } = machine.functions.find(({ address }) => address === '0000:01:00.0');
    assert.deepEqual([depth, kind, link], [1, 'disk', { speed: 16e9, width: 4 }]);
  });

  it('gets the links and roles that it does not state', async () => {
    const [{ tables }] = (await readRecording(FIXTURE)).batches.slice(-1);
    const series = tables.flatMap((table) => table.series);
    const linkOf = (key) => JSON.parse(JSON.stringify(series.find((each) => each.key === key).link));
    const { peer, ...place } = linkOf('pcie_switch_port_receive_bytes_total["5100:01:00.0","32"]');
    assert.deepEqual(place, { kind: 'switch-port', device: '5100:01:00.0', port: '32', role: 'downstream' });
    assert.equal(peer.address, '5100:04:00.0');
    assert.deepEqual(linkOf('net_receive_bytes_total["fake0",null]'), {
      kind: 'network',
      device: 'fake0',
      port: 'fake0',
    });
    assert.deepEqual(tables.find(({ source }) => source === 'h3p').chip, { index: 0, model: 'PEX90144' });
    assert.equal(series.find(({ field }) => field.name === 'pcie_switch_observed_ratio').field.role, 'observed');
  });

  it('goes through every command', async () => {
    const exports = ['csv', 'parquet', 'perfetto'].map((format) => ['export', '--format', format, '-o', '-']);
    for (const args of [['report', '-o', '-'], ['replay', '--speed', 'max'], ...exports]) {
      const { status, stdout, stderr } = await lanescope([...args, FIXTURE]);
      assert.equal(status, 0, stderr);
      assert.match(stdout, /simulated/i);
    }
  });
});

describe('a recording in format 1 with checksums, links and ranges', () => {
  const path = FIXTURE.replace('v1', 'v1-checksums');

  it('is the one that was committed', () => {
    assert.equal(
      createHash('sha256').update(readFileSync(path)).digest('hex'),
      'f5002a63f9e0859a9d9a2d0be880a1b5f251f8ffae1ff1741640fa146c188a5a',
    );
  });

  it('gives its values, links, events and ranges', async () => {
    const { batches, notice } = await readRecording(path);
    assert.deepEqual([notice, batches.length], [undefined, 9]);
    assert.equal(tally(batches)['pcie_switch_port_receive_bytes_total["0000:00:00.0","16"]'].total, '1800000000');
    const { tables, events, ranges, droppedRanges } = batches[2];
    assert.deepEqual(tables[0].chip, { index: 0, model: 'PEX', livePorts: 2 });
    assert.deepEqual(tables[0].series[4].link, {
      ...{ kind: 'switch-port', device: '0000:00:00.0', port: '16', role: 'downstream', capacity: 1e10 },
      peer: { address: '0000:03:00.0', name: 'GPU', kind: 'gpu' },
    });
    assert.deepEqual([events[0].severity, events[0].labels, droppedRanges], ['error', { port: '16' }, 7]);
    assert.deepEqual(ranges, [
      { name: 'step', domain: 'train', pid: 40, thread: 41, start: 5000.45e9, end: 5000.55e9 },
      { name: 'epoch', domain: '', pid: 40, thread: 40, start: 5000e9, end: 5000.6e9, isOpen: true },
      { name: 'saved', domain: '', pid: 40, thread: 40, start: 5000.6e9, end: 5000.6e9, isMark: true },
    ]);
  });

  it('has its checksums checked', async () => {
    const changed = readFileSync(path);
    changed.write('x17', changed.indexOf('x16'));
    const { batches, notice } = await readRecording(join(writeTree({ changed }), 'changed'));
    assert.deepEqual([batches.length, /Damaged batches were left out/.test(notice)], [6, true]);
  });
});
