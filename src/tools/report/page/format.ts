import { withPrefix } from '../../../support/text.js';
import { formatDuration, SECOND } from '../../../support/time.js';
import { DOWN } from './codes.js';
import type { Span, Track } from './data.js';

export function formatValue(value: number, symbol: string): string {
  if (Number.isNaN(value)) return 'not measured';
  if (value === DOWN) return 'down';
  return symbol === '%' ? `${Number((value * 100).toPrecision(3))}%` : withPrefix(value, symbol).trim();
}

export const formatSeconds = (seconds: number): string => formatDuration(seconds * SECOND);

/** With as many digits as tell its ends apart. */
export function formatSpan([from, to]: Span): string {
  const digits = to - from < 0.0095 ? 6 : 3;
  return `${from.toFixed(digits)} s to ${to.toFixed(digits)} s`;
}

/** How finely these tracks see: their sampling interval, and the width of their buckets. */
export function formatResolution(tracks: readonly Track[]): string {
  const among = (all: number[]): string =>
    [...new Set([Math.min(...all), Math.max(...all)].map(formatSeconds))].join(' to ');
  const widths = tracks.flatMap((track) => track.intervals.map((interval) => interval * track.windowsPerBucket));
  const buckets = tracks.every(({ windowsPerBucket }) => windowsPerBucket === 1)
    ? 'one to a bucket'
    : `in buckets of ${among(widths)}`;
  return `Windows of ${among(tracks.flatMap(({ intervals }) => intervals))}, ${buckets}`;
}
