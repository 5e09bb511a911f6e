import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LiveSession } from '../../../dist/src/session/session.js';
import { resolveOptions } from '../../../dist/src/settings/options.js';
import { loadXids } from '../../../dist/src/sources/nvidia/xid-file.js';
import { Collected } from '../../support/batches.js';
import { ROOT, tempFolder, writeTree } from '../../support/files.js';
import { assertValues, hasAll, isUp, messagesOf, sampleNvidia } from '../../support/gpu.js';
import { needNvml, StandInNvml } from '../../support/nvml.js';

const [FIRST, SECOND] = [0, 1].map(StandInNvml.address);
const [COUNT, LAST] = ['gpu_xid_errors_total', 'gpu_xid_last_timestamp_seconds'];
const FIXTURE = readFileSync(join(ROOT, 'test/fixtures/xids-v1.json'), 'utf8');
const bootedAs = (id = JSON.parse(FIXTURE).bootId) => writeTree({ 'sys/kernel/random/boot_id': `${id}\n` });
const stateWith = (text) => writeTree({ 'xids.json': text });
const savedIn = (folder) => JSON.parse(readFileSync(join(folder, 'xids.json'), 'utf8'));

/** A session as `serve` opens it, which alone has a state folder. */
async function serveUntil(nvml, stateDir, until, flags) {
  const given = { source: ['nvidia'], module: ['error'], 'run-dir': tempFolder(), procfs: bootedAs(), ...flags };
  const session = await LiveSession.open(
    resolveOptions({ 'nvml-library': nvml.library, 'state-dir': stateDir, ...given }),
  );
  const collected = new Collected();
  for await (const batch of session) {
    collected.batches.push(batch);
    if (until(collected) || collected.batches.length > 150) void session.close();
  }
  return collected;
}

describe('nvidia: XIDs, against a stand-in NVML', () => {
  before(function () {
    needNvml(this);
  });

  it('counts one under the GPU that its event names', async () => {
    const nvml = new StandInNvml({ gpus: 2, xidsOf: 1 });
    nvml.raiseXids(0, 74);
    const collected = await sampleNvidia(nvml, hasAll([[COUNT]]), { module: 'error' });
    assertValues(collected, [
      [COUNT, { device: SECOND, code: 74 }, 1],
      [COUNT, { device: FIRST }, undefined],
    ]);
  });

  it('counts on from a file of version 1, marks only the new one, and saves it', async () => {
    const [nvml, state] = [new StandInNvml(), stateWith(FIXTURE)];
    nvml.raiseXids(0, 79);
    const collected = await serveUntil(nvml, state, (each) => each.last(COUNT, { code: 79 }) === 3);
    assertValues(collected, [
      [COUNT, { device: FIRST, code: 79 }, 3],
      [COUNT, { device: FIRST, code: 'unknown' }, 1],
      [LAST, { code: 'unknown' }, 1798272060],
    ]);
    assert.equal(collected.events.length, 1);
    const expected = JSON.parse(FIXTURE);
    expected.gpus[0].xids[0] = { code: 79, count: 3, last: collected.last(LAST, { code: 79 }) };
    assert.deepEqual(savedIn(state), expected);
  });

  for (const [what, knobs, cause] of [
    ['its only GPU is off the bus', { status: 15 }, /fallen off the bus/],
    ['the driver is not loaded', { initStatus: 9 }, /not loaded/],
  ]) {
    it(`shows those that were kept although ${what}`, async () => {
      const collected = await serveUntil(new StandInNvml(knobs), stateWith(FIXTURE), hasAll([[COUNT]]));
      assertValues(collected, [[LAST, { device: FIRST, code: 79 }, 1798272000.25]]);
      assert.match(messagesOf(collected, 'lost').join(), cause);
      assert.ok(collected.measured('lanescope_source_up').every(({ value }) => value === 0));
      assert.notEqual(isUp(collected, FIRST), 1);
    });
  }

  it('forgets them at the next boot, in silence', async () => {
    const state = stateWith(FIXTURE);
    const collected = await serveUntil(new StandInNvml(), state, hasAll([['gpu_ecc_errors_total']]), {
      procfs: bootedAs('next'),
    });
    assert.deepEqual([collected.windows(COUNT), collected.events], [[], []]);
    assert.deepEqual(savedIn(state), { version: 1, bootId: 'next', gpus: [] });
  });

  it('keeps those of an excluded GPU without showing them', async () => {
    const state = stateWith(FIXTURE);
    const collected = await serveUntil(new StandInNvml({ gpus: 2 }), state, hasAll([['gpu_ecc_errors_total']]), {
      exclude: [FIRST],
    });
    assert.deepEqual([collected.windows(COUNT), savedIn(state)], [[], JSON.parse(FIXTURE)]);
  });

  it('says once that a file is damaged, or that the folder cannot be written, and goes on counting', async () => {
    const damaged = stateWith(FIXTURE.slice(0, 200));
    for (const [state, message] of [
      [damaged, /^The XIDs in \S+xids.json are passed over: it is damaged$/],
      [writeTree({ 'xids.json.new/in-the-way': '' }), /^XIDs will not outlast a restart: cannot write [^|]+$/],
    ]) {
      const nvml = new StandInNvml();
      nvml.raiseXids(0, 48);
      const collected = await serveUntil(nvml, state, hasAll([[COUNT]]));
      assertValues(collected, [
        [COUNT, { code: 48 }, 1],
        [COUNT, { code: 79 }, undefined],
      ]);
      assert.match(messagesOf(collected, 'notice').join('|'), message);
    }
    assert.deepEqual(
      savedIn(damaged).gpus[0].xids.map(({ code }) => code),
      [48],
    );
  });

  it('takes nothing from a file that is not whole and sound', () => {
    const load = (text) => loadXids(resolveOptions({ 'state-dir': stateWith(text), procfs: bootedAs() }));
    const changes = [
      ['"count": 2', '"count": -2'],
      ['"count": 2', '"count": "2"'],
      ['999', '79'],
      ['999', '1e9'],
      ['1798272060', 'null'],
      ['1798272060', '-1'],
      ['1798272060', '1e300'],
      ['"gpus": [', `"gpus": [${JSON.stringify(JSON.parse(FIXTURE).gpus[0])}, `],
      ['0000:19:00.0', 'x"}'],
      ['0000:19:00.0', 'gpu'],
      ['"gpus": [', '"gpus": [null, '],
      ['"xids": [', '"xids": [7, '],
      ['"version": 1', '"version": 0'],
    ];
    for (const text of ['', 'null', '[]', '\0'.repeat(99), ...changes.map((change) => FIXTURE.replace(...change))]) {
      const { cards, problem } = load(text);
      assert.deepEqual([cards.size, problem.endsWith('passed over: it is damaged')], [0, true], text);
    }
    assert.match(load(FIXTURE.replace('"version": 1', '"version": 2')).problem, /a later release/);
    assert.equal(load(`\ufeff${FIXTURE.replaceAll('\n', '\r\n')}`).cards.size, 1);
  });
});
