import assert from 'node:assert/strict';
import { join } from 'node:path';
import { needBrowser, openPage } from '../support/browser.js';
import { eventually, lanescope } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { FIXTURE, playTables, steadyValue, switchTable, writeRecording } from '../support/recordings.js';

const HOUR = 3600;
const SPIKE_AT = 2345.67;

/** The box around a colour in the top `share` of a plot: `from`, `to` and `top`, as shares of its size. */
function findColour(plot, colour, share = 1) {
  return plot.evaluate(
    (root, [wanted, rows]) => {
      const [canvas, area] = ['canvas', '.u-over'].map((part) => root.querySelector(part));
      const { offsetLeft, offsetTop, offsetWidth: width, offsetHeight: height } = area;
      // Chromium warns when the page's own canvas is read often.
      const copy = new globalThis.OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
      copy.drawImage(canvas, 0, 0);
      const { data } = copy.getImageData(offsetLeft, offsetTop, width, height);
      let found;
      for (let at = 0; at < width * height * rows; at++) {
        if (data[at * 4 + 3] < 128 || wanted.some((part, index) => Math.abs(data[at * 4 + index] - part) > 40))
          continue;
        const x = (at % width) / width;
        found = {
          top: Math.floor(at / width) / height,
          ...found,
          from: Math.min(x, found?.from ?? 1),
          to: Math.max(x, found?.to ?? 0),
        };
      }
      return found;
    },
    [colour, share],
  );
}

async function drag(page, plot, from, to) {
  await plot.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await plot.locator('.u-over').boundingBox();
  await page.mouse.move(x + width * from, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + width * to, y + height / 2, { steps: 4 });
  await page.mouse.up();
}

describe('the report in Chromium', () => {
  let browser, page;
  before(async function () {
    browser = await needBrowser(this);
  });
  after(() => browser?.close());
  afterEach(async () => {
    assert.deepEqual(page.requested, []);
    assert.deepEqual(page.complaints, []);
    await page.close();
  });

  async function open(recording, options, ...flags) {
    const path = join(tempFolder(), 'à voir.html');
    const run = await lanescope(['report', recording, '-o', path, ...flags]);
    assert.equal(run.status, 0, run.stderr);
    page = await openPage(browser, path, options);
  }
  const shownRange = async () => (await page.textContent('#range')).match(/[\d.]+/g).map(Number);

  it('shows one 10 ms spike in an hour, and zooms all plots together', async () => {
    const isSpike = ({ field, labels }, window) =>
      labels.port === '16' && window === Math.round(SPIKE_AT * 100) && field.kind === 'gauge';
    const valueOf = (series, window) => steadyValue(series, window) * (isSpike(series, window) ? 10 : 1);
    await open(await writeRecording(playTables([switchTable()], HOUR, valueOf)));
    const [heatMap, chart] = ['#heat-map .uplot', '#charts .uplot >> nth=0'].map((selector) => page.locator(selector));
    const [hottest, secondLine] = [
      [0xb3, 0x12, 0x3f],
      [0xd9, 0x60, 0x0f],
    ];
    // Where the second line rises above the baseline, which is a tenth of the height.
    const spikes = async () => [await findColour(heatMap, hottest), await findColour(chart, secondLine, 0.5)];
    const assertSpikeIsInPlace = async () => {
      const [from, to] = await shownRange();
      const place = (SPIKE_AT - from) / (to - from);
      for (const found of await spikes())
        assert.ok(Math.abs(found.from - place) < 0.01 && Math.abs(found.to - place) < 0.01);
      return true;
    };
    await eventually(assertSpikeIsInPlace);
    assert.ok((await spikes())[1].top < 0.1, 'the spike has its full height');

    await drag(page, chart, 0.6, 0.8);
    const [from, to] = await shownRange();
    assert.ok(Math.abs(from - 0.6 * HOUR) < 10 && Math.abs(to - 0.8 * HOUR) < 10, `${from} to ${to}`);
    await eventually(assertSpikeIsInPlace);
    await drag(page, heatMap, 0.1, 0.5);
    assert.ok((await shownRange())[1] < 0.71 * HOUR);
    await eventually(assertSpikeIsInPlace);

    await heatMap.locator('.u-over').dblclick();
    assert.deepEqual(await shownRange(), [0, HOUR]);
    await page.selectOption('#statistic', 'mean');
    await eventually(async () => !(await findColour(heatMap, hottest)));
  });

  for (const [colorScheme, warning] of [
    ['light', [0xb4, 0x46, 0x0b]],
    ['dark', [0xff, 0xab, 0x66]],
  ]) {
    it(`shows the findings, events and topology of a simulated run, in ${colorScheme}`, async () => {
      await open(FIXTURE, { colorScheme });
      assert.match(await page.textContent('header'), /Simulated data/);
      assert.match(
        await page.innerText('#findings'),
        /Busiest port\s+Port 0 upstream[^]*754 errors[^]*Gen5 x16 to Gen3 x8/,
      );
      assert.match(await page.innerText('.tree'), /Switch 0, Port 0 5100:01:00.0.*simulated/);

      await page.locator('article', { hasText: 'Link changes' }).locator('.moment').first().click();
      const [from, to] = await shownRange();
      assert.ok(from < 1.5 && 1.5 < to && to - from < 0.7, `${from} to ${to}`);
      const chart = page.locator('figure', { hasText: 'Width' }).locator('.uplot').first();
      await chart.locator('.u-over').hover();
      assert.match(await page.textContent('#tip'), /link changed/);
      await page.selectOption('#measure', 'Throughput');
      await eventually(async () => /126 GB\/s/.test(await page.textContent('#heat-key')));
      const mark = await findColour(page.locator('#charts .uplot').last(), warning);
      assert.ok(Math.abs(mark.from - 0.5) < 0.01, 'the event is marked in the middle');
    });
  }

  it('keeps names as text', async () => {
    const evil = '</script><img src=x onerror="alert(1)"><!--&amp;';
    const functions = [{ depth: 0, address: evil, kind: evil, name: evil, kernel_names: [evil] }];
    const batches = playTables([switchTable({ title: evil, subject: (port) => evil + port })], 1, steadyValue, {
      events: [{ time: 0.5, message: evil }],
    });
    await open(
      await writeRecording(batches, { machine: { host: evil, functions }, path: join(tempFolder(), '<img>.arrows') }),
    );
    assert.equal(await page.locator('img').count(), 0);
    for (const part of ['header', '#findings', '#heat-map', '#charts', 'table', '.events', '.tree']) {
      assert.ok((await page.textContent(part)).includes(evil), part);
    }
  });

  it('does without a heat map where there is no traffic', async () => {
    await open(FIXTURE, {}, '-m', 'temperature');
    assert.equal(await page.isVisible('#heat-map'), false);
    await page.locator('#charts .uplot').waitFor();
  });
});
