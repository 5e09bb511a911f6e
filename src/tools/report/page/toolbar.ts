// The bar over the plots: the search, the zoom's buttons, and how finely the page sees.

import { listed } from '../../../support/text.js';
import { STATISTICS } from './address.js';
import { add, addButton, byId } from './dom.js';
import { findPorts } from './find-ports.js';
import { formatResolution, formatSpan } from './format.js';
import { move } from './gestures.js';
import type { View } from './view.js';

const MAX_MATCHES_SHOWN = 12;

export function showSearch(view: View): void {
  const { ports } = view.data;
  const [finder, input, matches] = [byId('finder'), byId('search') as HTMLInputElement, byId('matches')];
  const close = (): void => {
    input.focus({ preventScroll: true });
    matches.hidden = true;
  };
  const chart = (port: number): void => {
    close();
    if (!view.ports.includes(port)) view.togglePorts([port]);
    byId('chosen').scrollIntoView({ block: 'nearest' });
  };
  const list = (most: number): void => {
    const found = findPorts(ports, input.value);
    matches.hidden = input.value.trim() === '';
    matches.replaceChildren();
    if (found.length === 0)
      add(matches, 'p', { className: 'note' }, 'No port or device has that number, address or name.');
    for (const port of found.slice(0, most)) {
      add(
        addButton(matches, {}, ports[port].label, () => chart(port)),
        'small',
        { className: 'note' },
        ports[port].group,
      );
    }
    if (found.length <= most) return;
    addButton(matches, { className: 'more' }, `and ${(found.length - most).toLocaleString('en')} more`, () => {
      list(Infinity);
      (matches.children[most] as HTMLElement).focus();
    });
  };
  for (const type of ['input', 'click']) input.addEventListener(type, () => list(MAX_MATCHES_SHOWN));
  finder.addEventListener('keydown', (event) => {
    const { key, target } = event;
    if (key === 'Escape' && !matches.hidden) close();
    else if (key === 'Enter' && target === input) findPorts(ports, input.value).slice(0, 1).forEach(chart);
    else if (key === 'ArrowDown' || key === 'ArrowUp') {
      if (matches.hidden) list(MAX_MATCHES_SHOWN);
      const stops: HTMLElement[] = [input, ...matches.querySelectorAll('button')];
      stops.at((stops.indexOf(target as HTMLElement) + (key === 'ArrowDown' ? 1 : -1)) % stops.length)?.focus();
    } else return;
    event.preventDefault();
  });
  for (const type of ['pointerdown', 'focusin']) {
    addEventListener(type, ({ target }) => (matches.hidden ||= !(target instanceof Node && finder.contains(target))));
  }
}

export function showToolbar(view: View): void {
  const { lines, grids } = view.data;
  const statistic = byId('statistic') as HTMLSelectElement;
  statistic.addEventListener('change', () => view.choose({ statistic: STATISTICS[statistic.selectedIndex] }));
  for (const button of byId('moves').querySelectorAll('button')) {
    button.addEventListener('click', () => {
      move(view, button.dataset.move ?? '');
      view.keep();
    });
  }
  // Each chart tells of its own lines. This tells of the finest, and of traffic if there is any.
  const changing = lines.filter(({ at }) => at !== undefined);
  const traffic = changing.filter(({ direction }) => direction);
  const own = [...new Set([traffic, changing, lines].find((each) => each.length > 0)?.map(({ grid }) => grids[grid]))];
  const finest = own.sort((a, b) => a.intervals[0] - b.intervals[0]).at(0);
  if (finest)
    byId('resolution').textContent = formatResolution([
      changing.length > 0 ? finest : { ...finest, windowsPerBucket: 1 },
    ]);
  view.watch(() => {
    const { unknown } = view;
    statistic.value = view.statistic;
    byId('range').textContent = formatSpan(view.span);
    byId('reset').ariaDisabled = String(view.span === view.data.whole);
    byId('unknown').hidden = unknown.length === 0;
    byId('unknown').textContent = `The address names what this report does not have: ${listed(unknown, 5)}`;
  });
}
