// What release 0.1 offered must stay. Add to test/fixtures/released-surface.json at a release; never take from it.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './support/files.js';
import { surfaceOf } from './support/surface.js';

const released = JSON.parse(readFileSync(join(ROOT, 'test/fixtures/released-surface.json'), 'utf8'));

describe('the released surface', () => {
  let present;
  before(async () => (present = await surfaceOf(ROOT)));

  for (const [part, names] of Object.entries(released)) {
    it(`still has its ${part}`, () => {
      assert.ok(names.length > 0);
      assert.deepEqual(
        names.filter((name) => !present[part].includes(name)),
        [],
      );
    });
  }
});
