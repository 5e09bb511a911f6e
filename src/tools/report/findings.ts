import type { Summary } from '../../analysis/analysis.js';
import { bytesOf, type Figures, SATURATION, type Traffic } from '../../analysis/tally.js';
import type { FabricEvent } from '../../model/batch.js';
import { type Direction, DIRECTIONS, type Table } from '../../model/table.js';
import { capitalized, counted, percent, withPrefix } from '../../support/text.js';
import { formatDuration, SECOND } from '../../support/time.js';
import { type Extremes, type Survey } from './survey.js';

const MAX_DETAILS = 4;

export interface Detail {
  readonly text: string;
  /** On the recording's clock. */
  readonly time?: number;
}

export interface Finding {
  readonly topic: string;
  readonly headline: string;
  readonly isWarning: boolean;
  readonly details: readonly Detail[];
}

const placeOf = ({ table, series }: Extremes): string => `${table.title}, ${series.subject}`;

function firstFew(details: readonly Detail[], count = details.length): Detail[] {
  const shown = details.slice(0, MAX_DETAILS);
  return count > shown.length ? [...shown, { text: `and ${count - shown.length} more` }] : shown;
}

const nothing = (topic: string, headline: string, text?: string): Finding => ({
  topic,
  headline,
  isWarning: false,
  details: text ? [{ text }] : [],
});

const directionsOf = (each: Figures): (Traffic & { direction: Direction; of: Figures })[] =>
  DIRECTIONS.flatMap((direction) =>
    each[direction]?.measuredSeconds ? { ...each[direction], direction, of: each } : [],
  );

function busiest({ subjects }: Summary): Finding {
  const topic = 'Busiest port';
  const top = subjects.toSorted((a, b) => bytesOf(b) - bytesOf(a)).at(0);
  if (!top || bytesOf(top) === 0)
    return nothing(topic, subjects.flatMap(directionsOf).length > 0 ? 'No traffic' : 'Not measured');
  const peaks = directionsOf(top).map(({ direction, peakRate = 0, peakAt }) => ({
    text: `${capitalized(direction)} peaked at ${withPrefix(peakRate, 'B/s')}`,
    time: peakAt,
  }));
  const details = [{ text: `${top.title}: ${withPrefix(bytesOf(top), 'B')} in both directions` }, ...peaks];
  return { topic, headline: top.subject, isWarning: false, details };
}

function saturation({ subjects }: Summary): Finding {
  const topic = 'Time spent saturated';
  const links = subjects.flatMap(directionsOf).filter(({ utilization }) => utilization !== undefined);
  if (links.length === 0) return nothing(topic, 'Not measured', 'It needs links whose capacity is known.');
  const timeOf = ({ saturatedSeconds = 0 }: Traffic): number => saturatedSeconds * SECOND;
  const full = links.filter(timeOf).sort((a, b) => timeOf(b) - timeOf(a));
  if (full.length === 0) return nothing(topic, 'None', `No link reached ${percent(SATURATION)} of its capacity.`);
  const details = full.map((each) => ({
    text: `${each.of.title}, ${each.of.subject}, ${each.direction}: ${formatDuration(timeOf(each))} of ${formatDuration(each.measuredSeconds * SECOND)}`,
    time: each.saturatedAt,
  }));
  const headline = `${formatDuration(timeOf(full[0]))} at ${percent(SATURATION)} or more`;
  return { topic, headline, isWarning: true, details: firstFew(details) };
}

function errors({ subjects }: Summary, measured: readonly Extremes[]): Finding {
  const topic = 'New errors';
  const counters = measured.filter(({ series }) => series.field.role === 'errors');
  const riseOf = ({ high, first }: Extremes): number => high - first;
  const risen = counters.filter((each) => riseOf(each) > 0).sort((a, b) => riseOf(b) - riseOf(a));
  if (risen.length === 0) return nothing(topic, counters.length > 0 ? 'None' : 'Not measured');
  const places = new Map<string, Extremes[]>();
  for (const each of risen) places.set(placeOf(each), [...(places.get(placeOf(each)) ?? []), each]);
  const details = [...places].map(([place, all]) => ({
    text: `${place}: ${all.map((each) => `${each.series.title} +${riseOf(each)}`).join(', ')}`,
    time: Math.min(...all.map(({ changedAt }) => changedAt)),
  }));
  const total = subjects.reduce((sum, { newErrors = 0 }) => sum + newErrors, 0);
  return { topic, headline: counted(total, 'error'), isWarning: true, details: firstFew(details) };
}

function eventsOf(
  { events, eventCounts }: Survey,
  kinds: FabricEvent['kind'][],
  topic: string,
  noun: string,
): Finding | undefined {
  const count = kinds.reduce((sum, kind) => sum + (eventCounts.get(kind) ?? 0), 0);
  const details = events
    .filter(({ kind }) => kinds.includes(kind))
    .map(({ message, time }) => ({ text: message, time }));
  return count > 0
    ? { topic, headline: counted(count, noun), isWarning: true, details: firstFew(details, count) }
    : undefined;
}

/** A device can have several tables, which their modules tell apart. */
function gapPlaceOf({ title, device, series }: Table): string {
  return [title, !title.includes(device) && device, series[0].field.module].filter(Boolean).join(', ');
}

function gaps({ gaps, gapCount, analysis, summary }: Survey): Finding {
  const details = gaps.map(({ table, start, end }) => ({
    text: `${gapPlaceOf(table)}: not measured for ${formatDuration(end - start)}`,
    time: start,
  }));
  const losses = Object.entries({
    'missed ticks': summary.missedTicks,
    'dropped frames': summary.droppedFrames,
    'dropped values': summary.droppedValues,
    'batches that the disk was too slow for': analysis.cost('sinkDrops', { sink: 'file' }),
  }).flatMap(([what, count]) => (count > 0 ? `${what}: ${count}` : []));
  const since = losses.length > 0 ? [{ text: `Since the recording began: ${losses.join('; ')}` }] : [];
  const headline = gapCount > 0 ? counted(gapCount, 'gap') : 'None';
  return { topic: 'Gaps', headline, isWarning: gapCount > 0, details: [...firstFew(details, gapCount), ...since] };
}

/** What a reader should know first. "None" is said only of what was measured. */
export function findingsOf(survey: Survey): Finding[] {
  const measured = [...survey.extremes.values()].filter(({ first }) => !Number.isNaN(first));
  const hasLinks = measured.some(({ series }) => series.field.module === 'link');
  return [
    busiest(survey.summary),
    saturation(survey.summary),
    errors(survey.summary, measured),
    eventsOf(survey, ['link-change'], 'Link changes', 'change') ??
      nothing('Link changes', hasLinks ? 'None' : 'Not measured'),
    gaps(survey),
    eventsOf(survey, ['lost', 'xid'], 'Lost devices and XIDs', 'event') ?? [],
  ].flat();
}
