import { UsageError } from '../support/errors.js';
import { SECOND } from '../support/time.js';
import { DAY, HOUR, isoDate, localDate, localZone } from './dates.js';
import { lastDayBy, type Moment, onDay, type TimeOfDay } from './moments.js';
import type { Selection } from './selection.js';

/** `--from` and `--to`, with their days chosen. */
export interface Span {
  readonly from?: Moment;
  readonly to?: Moment;
}

/** On the wall clock. A history knows when it ended before it is read; a file does not. */
export interface Extent {
  readonly began: number;
  readonly ended?: number;
}

/** A time of day this close outside the data means its edge, and not another day. */
const NEAR = HOUR;

export const wallTimeOf = ({ since, time }: Moment, began: number): number => (since === 'start' ? began + time : time);

const lastBy = (clock: TimeOfDay, time: number): Moment => ({
  ...onDay(clock, lastDayBy(clock, time)),
  isInferred: true,
});
const firstAfter = (clock: TimeOfDay, time: number): Moment => ({
  ...onDay(clock, lastDayBy(clock, time) + DAY),
  isInferred: true,
});

/** A time of day goes with the other end of the span. Failing that, it is a history's latest, and a file's first. */
export function chooseDays({ from, to }: Pick<Selection, 'from' | 'to'>, { began, ended }: Extent): Span {
  if (from?.since !== 'midnight') {
    if (to?.since !== 'midnight') return { from, to };
    if (!from && ended !== undefined) return { to: lastBy(to, ended + NEAR) };
    return { from, to: firstAfter(to, Math.max(from ? wallTimeOf(from, began) : began, began)) };
  }
  if (to && to.since !== 'midnight') return { from: lastBy(from, wallTimeOf(to, began) - SECOND / 1000), to };
  if (to?.since === 'midnight' && to.time === from.time && to.offset === from.offset)
    throw new UsageError(`${from.typed} and ${to.typed} are the same time. For a whole day, give both their dates.`);
  if (ended !== undefined) return chooseDays({ from: lastBy(from, ended), to }, { began: -Infinity, ended });
  if (to) return chooseDays({ from, to: firstAfter(to, began) }, { began });
  return { from: firstAfter(from, began - NEAR) };
}

/** What became of times that the user did not give in full. */
export function describeSpan({ from, to }: Span, began: number): string | undefined {
  if (!from?.isInferred && !to?.isInferred) return undefined;
  const ends = Object.entries({ from, to }).flatMap(([word, moment]) =>
    moment ? { word, time: wallTimeOf(moment, began) } : [],
  );
  const zone = localZone(...ends.map(({ time }) => time));
  return `Chosen: ${ends.map(({ word, time }) => `${word} ${localDate(time)}`).join(' ')}, in ${zone}.`;
}

/** Flags that choose the same span at any later time, and in any time zone. */
export function spanFlags({ from, to }: Span): string[] {
  return Object.entries({ from, to }).flatMap(([flag, moment]) => {
    if (!moment) return [];
    return `--${flag}=${moment.since === 'start' ? (moment.time / SECOND).toFixed(9) : isoDate(moment.time)}`;
  });
}
