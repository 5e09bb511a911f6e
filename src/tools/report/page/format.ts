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

/** Windows count as stretched from this many intervals on. */
const MIN_STRETCH = 1.1;

const isStretched = ({ intervals, meanWindow }: Track): boolean => meanWindow >= Math.max(...intervals) * MIN_STRETCH;

function among(all: readonly number[]): string {
  const ends = [Math.min(...all), Math.max(...all)].map((seconds) => formatSeconds(Number(seconds.toPrecision(3))));
  return [...new Set(ends)].join(' to ');
}

/** How finely these tracks see: their sampling interval, and the width of their buckets. */
export function formatResolution(tracks: readonly Track[]): string {
  const widths = tracks.flatMap((track) =>
    (isStretched(track) ? [track.meanWindow] : track.intervals).map((window) => window * track.windowsPerBucket),
  );
  const mean = tracks.some(isStretched) ? ` (${among(tracks.map(({ meanWindow }) => meanWindow))} on average)` : '';
  const isExact = tracks.every(({ windowsPerBucket }) => windowsPerBucket === 1);
  const buckets = isExact ? 'one to a bucket' : `in buckets of ${among(widths)}`;
  return `Windows of ${among(tracks.flatMap(({ intervals }) => intervals))}${mean}, ${buckets}`;
}
