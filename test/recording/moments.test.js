import assert from 'node:assert/strict';
import { parseSelection } from '../../dist/src/recording/selection.js';
import { chooseDays, describeSpan, spanFlags } from '../../dist/src/recording/span.js';

const wall = (date) => Date.parse(date) * 1e6;
const FILE = { began: wall('2026-03-01T14:30:20Z') };
const HISTORY = { began: wall('2026-02-26T00:00Z'), ended: wall('2026-03-01T08:00Z') };
const spanOf = (flags, extent) => chooseDays(parseSelection(flags), extent);
const chosen = (flags, extent = HISTORY) => spanFlags(spanOf(flags, extent)).map((flag) => flag.split('=')[1]);

describe('--from and --to, in Berlin', () => {
  const zone = process.env.TZ;
  before(() => (process.env.TZ = 'Europe/Berlin'));
  after(() => (zone === undefined ? delete process.env.TZ : (process.env.TZ = zone)));

  // prettier-ignore
  const spellings = {
    '2026-03-01T02:10:00.000Z': ['03:10', '3:10', ' 03:10:00 ', '3:10am', '3:10 AM', '02:10Z', '02:10 utc', '04:10+02:00',
      '07:40 +0530', '21:10 UTC-5', '2026-03-01 03:10', '2026-03-01T03:10:00', '2026/3/1, 3:10', '2026-03-01  02:10 GMT',
      '2026-03-01t02:10z', '2026-03-01\u00a003:10'],
    '2026-02-28T14:00:00.000Z': ['3pm', '15:00', '3:00 PM'],
    '2026-02-28T23:00:00.000Z': ['2026-03-01', '12am', '00:00', '2026-02-28 24:00'],
    '2026-07-01T01:10:05.250Z': ['2026-07-01 03:10:05.25', '2026-07-01 03:10:05,250', '2026-07-01T01:10:05.250000000Z'],
    '90.000000000': ['90', '90s', '1m30s', '+1.5 min', '1 minute 30 seconds', '90000 MS'],
    '93600.000000000': ['26h', '1d2h', '1 day 2 hours'],
  };
  for (const [meaning, texts] of Object.entries(spellings)) {
    it(`reads ${texts.length} spellings of ${meaning}`, () => {
      for (const from of texts) assert.deepEqual(chosen({ from }), [meaning], from);
    });
  }

  it('counts back from now', () => {
    const minutes = { '-15m': 15, '−15 min': 15, '15 minutes ago': 15, 'now-1h': 60, '-2d': 2880, '-60': 1, NOW: 0 };
    for (const [from, ago] of Object.entries(minutes)) {
      const [earliest, { time }, latest] = [Date.now(), parseSelection({ from }).from, Date.now()];
      const now = Math.round(time / 1e6) + ago * 60_000;
      assert.ok(now >= earliest && now <= latest, from);
    }
    const [today, yesterday] = ['today 12:00Z', 'Yesterday 12:00 UTC'].map((from) => chosen({ from })[0]);
    assert.equal(Date.parse(today) - Date.parse(yesterday), 86_400_000);
    assert.ok(Math.abs(Date.parse(today) - Date.now()) <= 43_260_000);
  });

  it("takes a time of day for a history's latest, and keeps a span together over midnight", () => {
    const hours = (flags) => chosen(flags).map((date) => date.slice(8, 16));
    assert.deepEqual(hours({ from: '09:01' }), ['28T08:01']);
    assert.deepEqual(hours({ from: '08:55', to: '09:30' }), ['01T07:55', '01T08:30']);
    assert.deepEqual(hours({ from: '23:50', to: '00:10' }), ['28T22:50', '28T23:10']);
    assert.deepEqual(hours({ to: '09:30' }), ['01T08:30']);
    assert.deepEqual(hours({ from: '2026-02-27 03:10', to: '03:15' }), ['27T02:10', '27T02:15']);
    assert.deepEqual(hours({ from: '03:10', to: '2026-02-27 03:15' }), ['27T02:10', '27T02:15']);
  });

  it("takes it for a file's first, or for its start if that is just after", () => {
    const hours = (flags) => chosen(flags, FILE).map((date) => date.slice(8, 16));
    assert.deepEqual(hours({ from: '15:30' }), ['01T14:30']);
    assert.deepEqual(hours({ from: '03:10' }), ['02T02:10']);
    assert.deepEqual(hours({ from: '12:00', to: '15:31' }), ['01T11:00', '01T14:31']);
  });

  it('says which zone it used, unless all was given', () => {
    const said = (flags) => describeSpan(spanOf(flags, HISTORY), HISTORY.began);
    assert.equal(
      said({ from: '03:10', to: '03:15' }),
      'Chosen: from 2026-03-01 03:10:00 to 2026-03-01 03:15:00, in Europe/Berlin (UTC+01:00).',
    );
    assert.match(said({ from: '2026-03-29 01:00', to: '2026-03-29 04:00' }), /\(UTC\+01:00, then UTC\+02:00\)/);
    assert.equal(said({ from: '2026-03-01T02:10Z', to: '5m' }), undefined);
  });

  it('names the cause where a time is none, or is ambiguous', () => {
    const causes = {
      '2026-10-25 02:30': /came twice on 2026-10-25.*\+02:00 or \+01:00/,
      '2026-03-29 02:30': /never came on 2026-03-29/,
      '01/02/2026 03:10': /does not begin with its year/,
      ...Object.fromEntries(
        ['25:00', '03:60', '13pm', '2026-02-30', '03:10+15:00'].map((text) => [text, /no real time/]),
      ),
      ...Object.fromEntries(
        ['', '-', 'soon', '03:10 CEST', '5 moons ago', '--5m'].map((text) => [text, /is not a time/]),
      ),
    };
    for (const [from, cause] of Object.entries(causes)) {
      assert.throws(
        () => chosen({ from }),
        (error) => error.exitStatus === 2 && cause.test(error.message),
        from,
      );
    }
  });
});
