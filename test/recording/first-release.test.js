// What release 0.1 insists on when it reads. These rules are fixed, so they use nothing of the present reader.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { RecordBatchReader } from 'apache-arrow';
import { loadSource } from '../../dist/src/session/sources.js';
import { HEALTH_FIELDS } from '../../dist/src/model/health.js';
import { SOURCE_NAMES } from '../../dist/src/settings/table.js';
import { sample } from '../support/batches.js';
import { tempFolder } from '../support/files.js';
import { segmentsOf, writeHistory } from '../support/history.js';
import { FIXTURE, playTables, switchTable, writeRecording } from '../support/recordings.js';

// prettier-ignore
const ALLOWED = {
  kind: ['counter', 'gauge', 'info'],
  unit: ['bytes', 'bytes/s', 'byte-seconds', 'celsius', 'count', 'hertz', 'joules', 'lanes', 'ratio', 'seconds', 'transfers/s', 'watts'],
  module: [undefined, 'throughput', 'error', 'temperature', 'link', 'utilization', 'memory', 'power', 'clock', 'process', 'pcie-estimate'],
  role: [undefined, 'bytes', 'rate', 'utilization', 'errors'],
};

const assertTexts = (object, ...keys) =>
  keys.forEach((key) => assert.ok(object[key].trim && object[key].length <= 16_384, key));

function checkTable(table) {
  assertTexts(table, 'source', 'device', 'title');
  assert.deepEqual([typeof table.simulated, typeof table.interval], ['boolean', 'number']);
  for (const field of table.fields) {
    for (const [key, names] of Object.entries(ALLOWED))
      assert.ok(names.includes(field[key]), `${field.name}: ${key} ${field[key]}`);
    for (const name of [field.name, ...field.labels]) assert.match(name, /^[a-z_]\w{0,255}$/i);
    assertTexts(field, 'help');
  }
  for (const series of [...table.series, ...table.info]) {
    assert.ok(table.fields.some(({ name }) => name === series.field));
    assert.ok([undefined, 'receive', 'transmit'].includes(series.direction));
    assertTexts(series, 'subject', 'title');
    assertTexts(series.labels, ...Object.keys(series.labels));
  }
}

/** Throws where that release would refuse the file. Returns how many values it would get. */
function readAsFirstRelease(bytes) {
  const reader = RecordBatchReader.from(bytes).open();
  assert.equal(reader.schema.metadata.get('lanescope.format'), '1');
  assert.deepEqual(reader.schema.names, ['table', 'edges', 'values', 'remainders', 'note']);
  const tables = new Map();
  let [count, time, offset] = [0, -Infinity];
  for (const rows of reader) {
    let batch;
    for (const { table, edges, values, note: text } of rows) {
      if (table !== 0) {
        assert.ok(batch && edges.length > 1 && edges.get(0) >= tables.get(table).end);
        assert.equal(values.length, (edges.length - 1) * tables.get(table).width);
        tables.get(table).end = edges.get(edges.length - 1);
        count += values.length;
        continue;
      }
      const note = JSON.parse(text);
      assertTexts(note, 'type');
      if (note.type === 'batch') {
        assert.ok(note.time >= time && (offset = note.wall_clock_offset ?? offset) !== undefined);
        [batch, time] = [note, note.time];
      } else if (note.type === 'table') {
        assert.ok(!tables.has(note.id), 'a table is described twice');
        checkTable(note);
        tables.set(note.id, { width: note.series.length, end: -Infinity });
      } else if (note.type === 'event') {
        assert.ok(batch);
        assertTexts(note, 'kind', 'source', 'device', 'message');
      }
    }
  }
  return count;
}

describe('the rules of the first release', () => {
  it('hold for its own file, and catch a new unit', () => {
    const bytes = readFileSync(FIXTURE);
    assert.ok(readAsFirstRelease(bytes) >= 3916);
    bytes.write('"unit":"miles"', bytes.indexOf('"unit":"ratio"'));
    assert.throws(() => readAsFirstRelease(bytes), /unit miles/);
  });

  it('hold for every field that there is now', async () => {
    const sources = await Promise.all(SOURCE_NAMES.map(loadSource));
    const fields = [...sources.flatMap((source) => source.fields), ...Object.values(HEALTH_FIELDS)];
    const table = switchTable({ series: fields.map((field) => ({ field, labels: {}, subject: '', title: '' })) });
    const path = await writeRecording(playTables([table], 1, () => 1));
    assert.equal(readAsFirstRelease(readFileSync(path)), fields.length * 100);
  });

  it('hold for a new recording with events and ranges, and for a segment through gunzip', async () => {
    const live = await sample({ scenario: 'errors', allFields: true }, ({ events }) => events.length > 0);
    const rangeAt = (time) => ({ name: 'step', domain: '', pid: 1, thread: 1, start: time - 1e6, end: time });
    const batches = live.batches.map((batch) => ({ ...batch, ranges: [rangeAt(batch.time)] }));
    const count = batches.flatMap(({ samples }) => samples).reduce((sum, { offsets }) => sum + offsets.length, 0);
    assert.equal(readAsFirstRelease(readFileSync(await writeRecording(batches))), count);
    const folder = await writeHistory(batches, { folder: tempFolder(), size: 1e9 });
    assert.equal(readAsFirstRelease(gunzipSync(readFileSync(join(folder, segmentsOf(folder)[0])))), count);
  });
});
