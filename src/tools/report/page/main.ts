// The script of the report's page. It runs in a browser: see ../assets.ts for how it gets there.

import type { PageData } from './data.js';
import { HeatMap } from './heat-map.js';
import { addSection } from './line-chart.js';
import { byId, View } from './view.js';

/** The share of the recording that is shown around a moment. */
const CLOSE_UP = 0.1;

async function unpack(base64: string): Promise<Float32Array> {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'));
  return new Float32Array(await new Response(stream).arrayBuffer());
}

const pageData = JSON.parse(byId('data').textContent) as PageData;
const pageView = new View(pageData, await unpack(pageData.values));
const resetButton = byId('reset') as HTMLButtonElement;
const statisticSelect = byId('statistic') as HTMLSelectElement;

pageView.addEventListener('zoom', () => {
  byId('range').textContent = pageView.range.map((time) => `${time.toFixed(3)} s`).join(' to ');
  resetButton.disabled = pageView.range === pageView.whole;
});
resetButton.addEventListener('click', () => pageView.zoom(...pageView.whole));
statisticSelect.selectedIndex = pageView.statistic;
statisticSelect.addEventListener('change', () => {
  pageView.statistic = statisticSelect.selectedIndex;
  pageView.repaint();
});
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => pageView.repaint());
for (const button of document.querySelectorAll<HTMLElement>('.moment')) {
  button.addEventListener('click', () => {
    const [time, reach] = [Number(button.dataset.time), ((pageView.whole[1] - pageView.whole[0]) * CLOSE_UP) / 2];
    pageView.zoom(time - reach, time + reach);
    byId('timelines').scrollIntoView();
  });
}

pageView.zoom(...pageView.whole);
if (pageData.heatRows.length > 0) new HeatMap(pageView);
for (const section of pageData.sections) addSection(byId('charts'), pageView, section);
