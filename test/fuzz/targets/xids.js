// A file of XIDs is passed over with a reason, or else gives possible counts and times, one tally for each.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { resolveOptions } from '../../../dist/src/settings/options.js';
import { loadXids, saveXids } from '../../../dist/src/sources/nvidia/xid-file.js';
import { ROOT, tempFolder, writeTree } from '../../support/files.js';
import { editJson, editText, jsonEdit, textEdit } from '../edits.js';

const stored = JSON.parse(readFileSync(join(ROOT, 'test/fixtures/xids-v1.json'), 'utf8'));
const TEXT = JSON.stringify({ ...stored, gpus: [...stored.gpus, { ...stored.gpus[0], address: '0000:19:00.1' }] });
const folder = tempFolder();
const procfs = writeTree({ 'sys/kernel/random/boot_id': stored.bootId });
const options = resolveOptions({ 'state-dir': folder, procfs });

const changes = [fc.array(jsonEdit, { maxLength: 2 }), fc.array(textEdit(['0', '[', 'e9']), { maxLength: 1 })];

export default fc.asyncProperty(...changes, async (values, characters) => {
  const text = characters.reduce(editText, values.reduce(editJson, TEXT));
  writeTree({ 'xids.json': text }, folder);
  const kept = loadXids(options);
  if (kept.problem) assert.match(kept.problem, /passed over: (it is damaged|a later release)/);
  if (kept.cards.size === 0) return;
  assert.equal(kept.cards.size, JSON.parse(text.trim()).gpus.length);
  for (const { count, last } of [...kept.cards.values()].flatMap(({ xids }) => xids))
    assert.ok(Number.isSafeInteger(count) && count > 0 && last >= 0 && new Date(last * 1000).getTime() >= 0);
  saveXids(kept);
  assert.deepEqual(loadXids(options).cards, kept.cards);
});
