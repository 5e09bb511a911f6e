// The script of the report's page. It runs in a browser: see ../assets.ts for how it gets there.

import { parseAddress } from './address.js';
import type { PageData } from './data.js';
import { byId } from './dom.js';
import { showFabric } from './fabric.js';
import { showHeatMap } from './heat-map.js';
import { showRangeRows } from './range-rows.js';
import { showChosenPorts, showSections } from './sections.js';
import { forgetColours } from './theme.js';
import { hideTip } from './tip.js';
import { showSearch, showToolbar } from './toolbar.js';
import { Values } from './values.js';
import { View } from './view.js';

function unpack(id: string): Response {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip')));
}

function revealChoices({ choices: { ports, range, zoom } }: View): void {
  if (ports.length > 0 || range || zoom) byId('plots').scrollIntoView();
}

/** A link in the text changes what is looked at, and leaves how it is drawn. */
function followLinks(view: View): void {
  addEventListener('click', (event) => {
    const link = event.target instanceof Element && event.target.closest('a');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const { zoom, ports, range } = parseAddress(link.hash);
    const hidden = view.choices.hidden.filter((line) => !ports.some((port) => line.startsWith(`${port}/`)));
    view.choose({ zoom, ports, range, hidden });
    byId('plots').scrollIntoView();
    byId('plots')
      .querySelector<HTMLElement>(ports.length > 0 ? '#chosen .plot' : '.plot')
      ?.focus({ preventScroll: true });
  });
}

/** Paper gets a fixed width, light colours and every chart, which must be drawn before the browser goes on. */
function followMedia(view: View): void {
  let folded: HTMLDetailsElement[] = [];
  const repaint = (): void => {
    forgetColours();
    view.send('change');
  };
  const setPrinting = (isPrinting: boolean): void => {
    const { classList } = document.documentElement;
    if (classList.contains('printing') === isPrinting) return;
    classList.toggle('printing', isPrinting);
    if (isPrinting) folded = [...byId('charts').querySelectorAll('details')].filter(({ open }) => !open);
    for (const details of folded) details.open = isPrinting;
    repaint();
    if (isPrinting) view.send('print');
  };
  addEventListener('beforeprint', () => setPrinting(true));
  addEventListener('afterprint', () => setPrinting(false));
  matchMedia('print').addEventListener('change', ({ matches }) => setPrinting(matches));
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', repaint);
}

const [data, codes] = await Promise.all([unpack('data').json() as Promise<PageData>, unpack('codes').arrayBuffer()]);
const view = new View(data, new Values(data, new Uint16Array(codes)));
for (const show of [showFabric, showRangeRows, showChosenPorts, showHeatMap, showSections, showSearch, showToolbar])
  show(view);
followLinks(view);
followMedia(view);
addEventListener('scroll', () => {
  if (!document.querySelector('.plot:focus-visible')) hideTip();
});
revealChoices(view);
