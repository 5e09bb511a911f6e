// The summary, watch and the report format one analysis, so from one recording they must give the same figures.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { percent, withPrefix } from '../../dist/src/support/text.js';
import { lanescope } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { SCENARIO_NAMES } from '../../dist/src/settings/table.js';

const words = (text) =>
  text
    .replace(/<(script|style)[^]*?<\/\1>/g, '')
    .replace(/<[^>]*>/g, ' ')
    .replace(/\s+/g, ' ');

describe('one analysis', () => {
  const recordings = {};
  before(async () => {
    const record = async (scenario) => {
      const path = join(tempFolder(), 'run.arrows');
      const flags = scenario === 'dense' ? ['-i', '0', '-p', '0-9'] : [];
      const args = [
        'record',
        '-s',
        'h3p',
        '--scenario',
        scenario,
        ...flags,
        '--duration',
        scenario === 'hung' ? '5' : '3',
        '-o',
        path,
      ];
      recordings[scenario] = {
        path,
        summary: words((await lanescope(args, { env: { LANESCOPE_SIMULATOR_SWEEP: '0.1' } })).stdout),
      };
    };
    for (const some of [SCENARIO_NAMES.slice(0, 5), SCENARIO_NAMES.slice(5)]) await Promise.all(some.map(record));
  });

  for (const scenario of SCENARIO_NAMES) {
    it(`gives the summary, watch and the report the same figures of ${scenario}`, async () => {
      const { path, summary } = recordings[scenario];
      const [watch, report] = await Promise.all([
        lanescope(['replay', path, '--speed', 'max', '--json']),
        lanescope(['report', path, '-o', '-']),
      ]);
      const { readings } = JSON.parse(watch.stdout.trimEnd().split('\n').at(-1));
      // The report has a word in place of the zeros of an empty slot.
      const live = readings.filter(({ receive, transmit }) => receive.peakRate + transmit.peakRate > 0);
      assert.ok(live.length > 1);
      for (const { title, subject, receive, transmit, observed, errors } of live) {
        const rates = [receive, transmit].flatMap(({ meanRate, peakRate }) =>
          [meanRate, peakRate].map((rate) => withPrefix(rate, 'B/s')),
        );
        const row = new RegExp(`${[subject, ...rates].join(' ').replace(/[().]/g, '\\$&')} \\S+ ${errors} `);
        for (const text of [summary, words(report.stdout)]) {
          assert.match(text, row);
          assert.ok(text.includes(`${title}, observed ${percent(observed)} of the time`), title);
        }
      }
    });
  }

  it('sees a detour in the scenario that has one, and none where ports are merely busy', () => {
    const suspects = ['redirected', 'training', 'steady', 'errors', 'bursts'];
    assert.deepEqual(
      suspects.filter((scenario) => recordings[scenario].summary.includes('GPUDirect')),
      ['redirected'],
    );
  });

  it('gives the observed share of the whole run, also for a switch that hangs after one second of five', () => {
    const [good, hung] = [...recordings.hung.summary.matchAll(/observed (\d+)%/g)].map(([, share]) => Number(share));
    assert.ok(good > 80 && hung >= 10 && hung <= 22, `${good}, ${hung}`);
  });
});
