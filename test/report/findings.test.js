import assert from 'node:assert/strict';
import { Excerpt } from '../../dist/src/recording/excerpt.js';
import { parseSelection } from '../../dist/src/recording/selection.js';
import { findingsOf } from '../../dist/src/tools/report/findings.js';
import { layOut } from '../../dist/src/tools/report/layout.js';
import { Survey } from '../../dist/src/tools/report/survey.js';
import { BEGAN, playTables, steadyValue, switchTable, writeRecording } from '../support/recordings.js';

const surveyOf = async (batches, flags = {}) =>
  Survey.of(await Excerpt.open(await writeRecording(batches), parseSelection(flags)));

async function findings(batches, flags) {
  const all = findingsOf(await surveyOf(batches, flags));
  const line = ({ text, time }) => (time === undefined ? text : `${(time - BEGAN) / 1e9}: ${text}`);
  return Object.fromEntries(all.map(({ topic, headline, details }) => [topic, [headline, ...details.map(line)]]));
}

describe('the findings of a report', () => {
  /** Port 16 is saturated from 1 to 1.5 s and has errors at 2 s. Nothing is measured from 3 to 3.25 s. */
  function* incident() {
    const valueOf = (series, window) => {
      if (window >= 300 && window < 325) return NaN;
      const { role } = series.field;
      if (series.labels.port !== '16') return steadyValue(series, window);
      if (role === 'errors') return window >= 199 ? 1007 : 1000;
      return steadyValue(series, window) * (window >= 100 && window < 150 ? 9.5 : 1);
    };
    const events = [
      { time: 2.5, kind: 'link-change', message: 'now x8' },
      { time: 3, kind: 'lost', message: 'gone' },
    ];
    yield* playTables([switchTable()], 4, valueOf, { events });
  }

  it('are the true figures of an incident', async () => {
    assert.deepEqual(await findings(incident()), {
      'Busiest port': ['Port 16', 'Switch 0: 8.00 GB in both directions', '1.01: Receive peaked at 9.50 GB/s'],
      'Time spent saturated': ['500 ms at 90% or more', '1.01: Switch 0, Port 16, receive: 500 ms of 3.75 s'],
      'New errors': ['7 errors', '2: Switch 0, Port 16: Bad TLP +7'],
      'Link changes': ['1 change', '2.5: now x8'],
      Gaps: ['1 gap', '3: Switch 0, 0000:00:00.0, throughput: not measured for 250 ms'],
      'Lost devices and XIDs': ['1 event', '3: gone'],
    });
  });

  it('keep to the time range, and have a gap that lasts to its end', async () => {
    const found = await findings(incident(), { from: '2.6', to: '3.2' });
    assert.deepEqual([found['Time spent saturated'][0], found['New errors'][0]], ['None', 'None']);
    assert.match(found.Gaps[1], /^3: .*200 ms/);
  });

  it('tell what was not measured from what did not happen', async () => {
    const found = await findings(incident(), { module: 'error' });
    assert.deepEqual([found['Busiest port'][0], found['Time spent saturated'][0]], ['Not measured', 'Not measured']);
    assert.deepEqual((await findings(incident(), { module: 'throughput' }))['New errors'], ['Not measured']);
  });

  it('see no gap where a table gives way to another and comes back', async () => {
    const [few, more] = [[16], [0, 16]].map((ports) => [...playTables([switchTable({ ports })], 1, steadyValue)]);
    assert.deepEqual((await findings([few[0], more[1], more[2], few[3]])).Gaps, ['None']);
  });

  it('count time between two windows as a gap', async () => {
    const batches = [...playTables([switchTable()], 1, steadyValue)].toSpliced(2, 1);
    assert.match((await findings(batches)).Gaps[1], /^0.4: .*200 ms/);
  });
});

describe('the layout of a report', () => {
  it('draws the busiest of many ports, and counts the rest', async () => {
    const table = switchTable({ ports: [...Array(144).keys()] });
    const valueOf = (series, window) => steadyValue(series, window) * (series.labels.port === '143' ? 2 : 1);
    const { extremes } = await surveyOf(playTables([table], 0.2, valueOf));
    const { heatRows, quieterRows, sections } = layOut([...extremes.values()]);
    assert.deepEqual([heatRows.length, quieterRows, heatRows.at(-1).label], [64, 80, 'Port 143']);
    assert.deepEqual(
      sections[0].charts.map(({ title, lines, quieterLines }) => [title, lines.at(-1).label, quieterLines]),
      [
        ['Receive', 'Port 143', 132],
        ['Receive use', 'Port 143', 132],
      ],
    );
  });
});
