import assert from 'node:assert/strict';
import { CHIP_SLOT, portSlots, slotCount } from '../../dist/src/sources/h3p/layout.js';
import { checkEmptySlots } from '../../dist/src/tools/check-switch/chip-checks.js';
import { ChipLog } from '../../dist/src/tools/check-switch/chip-log.js';
import { checkErrorsOnStart, checkErrorsPerPort } from '../../dist/src/tools/check-switch/error-checks.js';
import { makeFrames } from '../support/frames.js';

/** Two empty ports of one station. `countOf` gives all four error registers of a port in a frame. */
function verdictOf(check, { countOf = () => 3, hasLinks = true, hasSweeps = true }) {
  const log = new ChipLog({ ports: [{ id: 16 }, { id: 17 }] });
  const valuesOf = (port, frame) => [
    ...[0, 1, 2, 3].map((type) => [portSlots(port, 2).errors + type, countOf(port, frame)]),
    ...(hasLinks ? [[portSlots(port, 2).link, 0]] : []),
  ];
  ['reading', 'starting'].forEach((phase, half) => {
    const frames = Array.from({ length: 10 }, (_, at) => ({
      start: at * 1e7,
      end: (at + 1) * 1e7,
      values: {
        [CHIP_SLOT.alive]: 1,
        ...(hasSweeps && { [CHIP_SLOT.observed]: 9e6, [CHIP_SLOT.sweep]: 1e6 }),
        ...Object.fromEntries([0, 1].flatMap((port) => valuesOf(port, half * 10 + at))),
      },
    }));
    log.add(makeFrames(slotCount(2), frames), phase, { began: Infinity, ended: Infinity });
  });
  return check(log)[0];
}

describe('check-switch agrees only on evidence', () => {
  const cases = {
    'that Start keeps error counts, if a Start succeeded': [checkErrorsOnStart, {}, { hasSweeps: false }],
    'that a slot is empty, if its link was read': [checkEmptySlots, {}, { hasLinks: false }],
    'that counts are each port’s own, if reading one does not clear them': [
      checkErrorsPerPort,
      { countOf: (port) => (port === 0 ? 5 : 0) },
      { countOf: (port, frame) => (port === 0 && frame % 19 === 0 ? 5 : 0) },
    ],
  };
  for (const [name, [check, sound, lacking]] of Object.entries(cases)) {
    it(name, () => assert.deepEqual([verdictOf(check, sound), verdictOf(check, lacking)], ['agrees', 'unknown']));
  }
});
