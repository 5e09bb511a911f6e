import assert from 'node:assert/strict';
import { addon } from '../../../dist/src/native/addon.js';
import { act, hasAll, inTurn, isUp, messagesOf, sampleNvidia } from '../../support/gpu.js';
import { needNvml, StandInNvml } from '../../support/nvml.js';

/** Makes the addon's next call of this name throw, as when the process can start no more threads. */
function failOnce(name) {
  const real = addon()[name];
  addon()[name] = () => {
    addon()[name] = real;
    throw new Error(`${name} broke`);
  };
}

describe('nvidia: what throws in the background, against a stand-in NVML', () => {
  before(function () {
    needNvml(this);
  });

  for (const call of ['nvmlNextXid', 'nvmlCount']) {
    it(`restarts the source when ${call} throws, and goes on with its totals`, async () => {
      const nvml = new StandInNvml();
      const rows = [['gpu_xid_errors_total', { code: 13 }], ['gpu_ecc_errors_total']];
      const until = inTurn(
        hasAll([rows[1]]),
        act(() => (failOnce(call), nvml.raiseXids(0, 13))),
        (collected) => messagesOf(collected, 'lost').length > 0,
        act(() => nvml.set(0, { eccCorrected: 0 })),
        (collected) => messagesOf(collected, 'restored').length > 0,
        (collected) => isUp(collected, StandInNvml.address(0)) === 1,
      );
      const collected = await sampleNvidia(nvml, until, { module: 'error' });
      assert.deepEqual(messagesOf(collected, 'lost'), [
        `The nvidia source has failed, and will be started anew: ${call} broke`,
      ]);
      const restartedAt = collected.events.find(({ kind }) => kind === 'restored').time;
      const xids = collected.windows(...rows[0]).at(-1);
      assert.deepEqual([xids.value, xids.end > restartedAt], [1, true]);
      assert.equal(collected.last('gpu_ecc_errors_total', { severity: 'corrected' }), 11);
      assert.equal(collected.last('lanescope_source_failures_total'), 1);
    });
  }
});
