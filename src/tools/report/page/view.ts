import { type Choices, formatAddress, parseAddress, type Statistic } from './address.js';
import type { Line, PageData, RangeRow, Span } from './data.js';
import { addButton, byId } from './dom.js';
import type { Values } from './values.js';

/** Seconds. */
const MIN_SPAN = 1e-5;

type List = 'ports' | 'hidden' | 'opened';

/**
 * What the reader has chosen, which is kept in the page's address. It sends "change" when that or the colours change,
 * "cursor" when the pointed time does, and "print" when all must be drawn at once.
 */
export class View extends EventTarget {
  choices: Choices = parseAddress(location.hash);
  /** The time under the pointer, in whichever plot it is. */
  cursor: number | undefined;
  private readonly minSpan: number;
  private readonly portsByKey: ReadonlyMap<string, number>;

  constructor(
    readonly data: PageData,
    readonly values: Values,
  ) {
    super();
    // A single window can fill the plot, and so can a range that is shorter than one.
    const finest = data.grids.reduce((least, { intervals }) => Math.min(least, intervals[0]), Infinity);
    this.minSpan = data.ranges.length > 0 ? MIN_SPAN : finest;
    this.portsByKey = new Map(data.ports.map(({ key }, port) => [key, port]));
    addEventListener('popstate', () => this.preview(parseAddress(location.hash)));
  }

  get span(): Span {
    return this.fitted(this.choices.zoom) ?? this.data.whole;
  }

  get statistic(): Statistic {
    return this.choices.statistic ?? 'peak';
  }

  get ports(): number[] {
    return this.choices.ports.flatMap((key) => this.portsByKey.get(key) ?? []);
  }

  get range(): RangeRow | undefined {
    const { range } = this.choices;
    return range && this.data.ranges.find(({ name, domain }) => name === range.name && domain === range.domain);
  }

  /** What the address names and the report does not have. */
  get unknown(): string[] {
    const { ports, range } = this.choices;
    return [...ports.filter((key) => !this.portsByKey.has(key)), ...(range && !this.range ? [range.name] : [])];
  }

  keyOf({ port, title }: Line): string {
    return `${this.data.ports[port].key}/${title}`;
  }

  has(list: List, item: string): boolean {
    return this.choices[list].includes(item);
  }

  /** Shows a change that is still under way, such as a pinch. `keep` then makes it one step of the browser's history. */
  preview(changes: Partial<Choices>): void {
    this.choices = { ...this.choices, ...changes };
    this.choices = { ...this.choices, zoom: this.fitted(this.choices.zoom) };
    this.send('change');
  }

  keep(): void {
    const address = formatAddress(this.choices);
    if (address !== formatAddress(parseAddress(location.hash))) history.pushState(null, '', address);
  }

  choose(changes: Partial<Choices>): void {
    this.preview(changes);
    this.keep();
  }

  /** Takes the items out of a list if all are in it, and otherwise puts them in. */
  toggle(list: List, ...items: string[]): void {
    const others = this.choices[list].filter((item) => !items.includes(item));
    this.choose({ [list]: items.every((item) => this.has(list, item)) ? others : [...others, ...items] });
  }

  /** Toggles ports, and brings the charts of the chosen ones into sight. */
  togglePorts(ports: readonly number[]): void {
    const keys = ports.map((port) => this.data.ports[port].key);
    this.toggle('ports', ...keys);
    if (this.has('ports', keys[0])) byId('chosen').scrollIntoView({ block: 'nearest' });
  }

  point(time: number | undefined): void {
    this.cursor = time;
    this.send('cursor');
  }

  send(type: 'change' | 'cursor' | 'print'): void {
    this.dispatchEvent(new Event(type));
  }

  /** Calls `show` now, and after each change until `signal` ends it. */
  watch(show: () => void, signal?: AbortSignal): void {
    this.addEventListener('change', show, { signal });
    show();
  }

  /** Fills `holder` anew whenever what `dependsOn` gives has changed. The focus stays on the element with its id. */
  rebuild(
    holder: HTMLElement,
    dependsOn: () => unknown,
    build: (signal: AbortSignal) => void,
    signal?: AbortSignal,
  ): void {
    let built: { from: string; controller: AbortController } | undefined;
    signal?.addEventListener('abort', () => built?.controller.abort());
    this.watch(() => {
      const from = JSON.stringify([dependsOn()]);
      if (from === built?.from) return;
      const focused = holder.contains(document.activeElement) ? document.activeElement?.id : undefined;
      built?.controller.abort();
      built = { from, controller: new AbortController() };
      holder.replaceChildren();
      build(built.controller.signal);
      if (focused === undefined) return;
      (document.getElementById(focused) ?? holder.querySelector('button') ?? byId('search')).focus({
        preventScroll: true,
      });
    }, signal);
  }

  /** A button that opens the rest of a list, or closes it again. */
  addMore(parent: HTMLElement, list: string, leftOut: number): void {
    const isOpen = this.has('opened', list);
    if (!isOpen && leftOut === 0) return;
    const text = isOpen ? 'show fewer' : `and ${leftOut.toLocaleString('en')} more`;
    addButton(parent, { className: 'more', id: `more ${list}` }, text, () => this.toggle('opened', list));
  }

  /** Moved to lie within the recording. Undefined if it is all of that. */
  private fitted(zoom: Span | undefined): Span | undefined {
    const [first, last] = this.data.whole;
    if (!zoom) return undefined;
    const length = Math.max(zoom[1] - zoom[0], this.minSpan);
    if (length >= (last - first) * (1 - 1e-6)) return undefined;
    const start = Math.max(Math.min((zoom[0] + zoom[1] - length) / 2, last - length), first);
    return [start, start + length];
  }
}
