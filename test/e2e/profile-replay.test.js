import assert from 'node:assert/strict';
import { join } from 'node:path';
import { Collected } from '../support/batches.js';
import { assertNear, assertRefusal, lanescope } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { needNsys, profile, readReport } from '../support/nsys.js';
import { BYTES, playTables, readRecording, steadyValue, switchTable, writeRecording } from '../support/recordings.js';

describe('recordings and the real nsys', () => {
  let nsys, path;
  before(async function () {
    nsys = needNsys(this);
    const valueOf = (series, window) => (window >= 6100 && window < 6150 ? NaN : steadyValue(series, window));
    const events = [{ time: 61.75, message: 'the incident' }];
    path = await writeRecording(playTables([switchTable({ title: 'Simulated switch' })], 120, valueOf, { events }));
  });

  it('puts every sample and event of a part on the timeline, at its own distance from the start', async () => {
    const output = join(tempFolder(), 'an incident.nsys-rep');
    const run = await lanescope([
      'profile',
      '--nsys',
      nsys,
      '--replay',
      path,
      '--from',
      '1m',
      '--to',
      '62',
      '-p',
      '16',
      '-o',
      output,
    ]);
    assert.equal(run.status, 0, run.stdout + run.stderr);
    assert.match(run.stderr, /takes 2 s/);
    assert.match(run.stdout, /Port 16 +1.00 GB\/s[^]*Report: .*an incident.nsys-rep/);

    const report = readReport(output);
    const groups = report.named();
    assert.deepEqual(Object.keys(groups), ['Port 016: throughput', 'Port 016: error']);
    assert.equal(groups['Port 016: throughput'].windows('Receive').length, 150);
    assertNear(groups['Port 016: throughput'].area('Receive'), 1.5e9, 1e-4, 'bytes');
    assert.ok(report.domains.includes('Lanescope/Simulated switch'));
    const [opening, incident] = report.marks;
    assert.equal(opening.text, 'Replay of run.arrows: this moment was 2026-03-01T14:31:00.000Z');
    assert.equal(incident.text, 'the incident');
    assertNear(incident.start - opening.start, 1.75, 1e-4);
  });

  it('finds a fault before it starts nsys', async () => {
    const replay = (...args) => lanescope(['profile', '--nsys', nsys, '--replay', ...args], { cwd: tempFolder() });
    assertRefusal(await replay(import.meta.filename), 1, /not a Lanescope recording/);
    assertRefusal(await replay(path, '-p', '7'), 1, /no port "7"/);
    assertRefusal(await replay(path, '-t', '1'), 2, /--interval is for sampling/);
    assertRefusal(await replay(path, '--', 'true'), 2, /runs no application/);
  });

  it('records from the plugin, with the topology', async () => {
    const copy = join(tempFolder(), 'copy.arrows');
    await profile(`h3_sw_counters,--simulate,--sink,file=${copy}`, ['sleep', '2']);
    const { batches, notice, machine } = await readRecording(copy);
    assert.ok(new Collected(batches).last(BYTES, { port: 0 }) > 0);
    assert.equal(notice, undefined);
    assert.ok(machine.functions.some(({ simulated }) => simulated));
  });
});
