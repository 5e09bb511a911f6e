import assert from 'node:assert/strict';

import { isExcluded, resolveOptions } from '../../dist/src/settings/options.js';
import { parseDuration } from '../../dist/src/settings/values.js';
import { sample } from '../support/batches.js';
import { assertRefusal, lanescope } from '../support/cli.js';

import { playTables, steadyValue, switchTable, writeRecording } from '../support/recordings.js';

const resolve = (flags, environment = {}) => resolveOptions(flags, {}, environment);
const portsOf = ({ batches }) =>
  new Set(
    batches
      .at(-1)
      .tables.flatMap(({ series }) => series.flatMap(({ link }) => (link ? `${link.device} ${link.port}` : []))),
  );

describe('settings as people and platforms give them', () => {
  it('takes a duration in parts, and refuses one that could mean two things', () => {
    assert.deepEqual(
      ['1m30s', '1 h 2 MIN', '1s500ms'].map((text) => parseDuration('duration', text, 's') / 1e9),
      [90, 3720, 1.5],
    );
    for (const text of ['1m30', '30s1m', '1.2.3', ''])
      assert.throws(() => parseDuration('duration', text, 's'), /not a time/);
  });

  it('takes ranges of ports, and switches by address', async () => {
    const run = await sample(
      {
        source: 'h3p',
        scenario: 'steady',
        port: '0-32',
        device: '5101:01:00',
        minInterval: '2ms',
        group: process.getgid(),
      },
      0.1,
    );
    assert.deepEqual(portsOf(run), new Set([0, 16, 32].map((port) => `5101:01:00.0 ${port}`)));
    assert.deepEqual(resolve({ device: 'B0:00.0, 0000:b0:00.0' }).devices, ['0000:b0:00.0']);
    await assert.rejects(sample({ scenario: 'steady', port: '1-15' }, 0.1), /Unknown port 1-15/);
  });

  it('excludes by name, address or pattern, switches too', async () => {
    const options = resolve({ exclude: 'MLX5_*, B0:00.0, 3?:00.1' });
    const names = ['mlx5_10', '0000:b0:00.0', '0000:3a:00.1', 'xmlx5_0', '0001:b0:00.0', '0000:3a:00.0'];
    assert.deepEqual(
      names.map((name) => isExcluded(options, name)),
      [true, true, true, false, false, false],
    );
    assert.deepEqual(
      portsOf(await sample({ source: 'h3p', scenario: 'steady', port: 0, exclude: '5100:*' }, 0.1)),
      new Set(['5101:01:00.0 0']),
    );
  });

  it("passes over the LANESCOPE_PORT of a Kubernetes Service, but not a user's", () => {
    assert.deepEqual(
      ['tcp://10.0.0.1:19400', '16'].map((port) => resolve({}, { LANESCOPE_PORT: port }).ports),
      [undefined, [16]],
    );
  });

  it('never simulates for someone who said no', () => {
    const scenario = { LANESCOPE_SCENARIO: 'steady' };
    const cases = [
      [{}, scenario],
      [{}, { ...scenario, LANESCOPE_SIMULATE: '0' }],
      [{ simulate: 'false' }, scenario],
      [{ simulate: 'false', scenario: 'steady' }],
    ];
    assert.deepEqual(
      cases.map((each) => resolve(...each).simulate),
      [true, false, false, false],
    );
  });

  it('refuses a port that a recording lacks before it reads on', async () => {
    const path = await writeRecording(playTables([switchTable()], 5, steadyValue));
    const run = await lanescope(['export', path, '--format', 'csv', '-p', '16,17', '-o', '-']);
    assertRefusal(run, 1, /no port "17"/);
    assert.ok(run.stdout.split('\n').length < 3);
  });
});
