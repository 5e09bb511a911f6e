import { withPrefix } from '../../../support/text.js';
import type { PageData } from './data.js';

/** Zooming in further would show nothing new. */
const MIN_BUCKETS = 8;

export function byId(id: string): HTMLElement {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no #${id}`);
  return found;
}

/** Adds an element to `parent`. Its text is never read as HTML. */
export function add<Tag extends keyof HTMLElementTagNameMap>(
  parent: Element,
  tag: Tag,
  properties: Partial<Pick<HTMLElement, 'className' | 'textContent' | 'title'>> = {},
): HTMLElementTagNameMap[Tag] {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

/** The colours of a variable of the style sheet, in the present light or dark scheme. */
export function colours(name: string): string[] {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim().split(/\s+/);
}

export function formatValue(value: number, symbol: string): string {
  if (Number.isNaN(value)) return 'not measured';
  if (symbol === '%') return `${Number((value * 100).toPrecision(3))}%`;
  return symbol === '' && Number.isInteger(value) && value < 1e6 ? String(value) : withPrefix(value, symbol).trim();
}

/** What all plots share: the values, the statistic and the zoom. It sends "zoom" and "repaint" events. */
export class View extends EventTarget {
  /** The edges of the buckets. */
  readonly times: number[];
  readonly whole: readonly [number, number];
  range: readonly [number, number];
  /** 0 for the peak, 1 for the mean and 2 for the lowest. */
  statistic = 0;

  constructor(
    readonly data: PageData,
    private readonly values: Float32Array,
  ) {
    super();
    this.times = Array.from({ length: data.bucketCount + 1 }, (_, edge) => data.start + edge * data.bucketWidth);
    this.range = this.whole = [data.start, this.times[data.bucketCount]];
  }

  line(line: number): Float32Array {
    const { lineCount, bucketCount } = this.data;
    const first = (this.statistic * lineCount + line) * bucketCount;
    return this.values.subarray(first, first + bucketCount);
  }

  /** A line's value from one time to another, so that a pixel which covers many buckets still shows their peak. */
  valueBetween(values: Float32Array, from: number, to: number): number {
    const { start, bucketWidth, bucketCount } = this.data;
    const first = Math.min(Math.max(Math.floor((from - start) / bucketWidth), 0), bucketCount - 1);
    const last = Math.min(Math.max(Math.ceil((to - start) / bucketWidth) - 1, first), bucketCount - 1);
    let [high, low, sum, count] = [-Infinity, Infinity, 0, 0];
    for (let bucket = first; bucket <= last; bucket++) {
      if (Number.isNaN(values[bucket])) continue;
      high = Math.max(high, values[bucket]);
      low = Math.min(low, values[bucket]);
      sum += values[bucket];
      count++;
    }
    return count === 0 ? NaN : [high, sum / count, low][this.statistic];
  }

  zoom(from: number, to: number): void {
    const [first, last] = this.whole;
    const span = Math.min(Math.max(to - from, this.data.bucketWidth * MIN_BUCKETS), last - first);
    const start = Math.max(Math.min((from + to - span) / 2, last - span), first);
    this.range = span === last - first ? this.whole : [start, start + span];
    this.dispatchEvent(new Event('zoom'));
  }

  repaint(): void {
    this.dispatchEvent(new Event('repaint'));
  }
}
