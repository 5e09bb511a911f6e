import { describeLink, findingOf } from '../../analysis/finding.js';
import { type LinkFigures, WHOLE_RUN } from '../../analysis/range-figures.js';
import { bytesOf, SATURATION } from '../../analysis/tally.js';
import type { FabricEvent } from '../../model/batch.js';
import { DIRECTIONS, type Table } from '../../model/table.js';
import { entryOf } from '../../support/collections.js';
import { counted, percent, withPrefix } from '../../support/text.js';
import { formatDuration, SECOND } from '../../support/time.js';
import type { Extremes } from './extremes.js';
import type { KnownPort, Ports } from './ports.js';
import type { RangeName } from './range-bars.js';
import type { ExplainedGap, Survey } from './survey.js';

/** A line of text, and the view that shows what it says. Times are on the recording's clock. */
export interface Detail {
  readonly text: string;
  readonly time?: number;
  /** The end of what lasted. */
  readonly until?: number;
  readonly port?: KnownPort;
  readonly range?: RangeName;
}

export interface Finding {
  readonly topic: string;
  readonly headline: string;
  readonly isWarning: boolean;
  readonly details: readonly Detail[];
  /** How many more details there were than the survey keeps. */
  readonly unlisted?: number;
  readonly note?: string;
}

export interface Answer extends Detail {
  readonly isSaturated: boolean;
  readonly more: readonly string[];
}

const nothing = (topic: string, headline: string, note?: string): Finding => ({
  topic,
  headline,
  isWarning: false,
  details: [],
  note,
});

export const momentOf = ({ saturatedAt, peakAt }: LinkFigures): number | undefined => saturatedAt ?? peakAt;

/** What `analyze` leads with. */
export function answerOf({ run }: Survey, ports: Ports): Answer {
  const { sentences, range, link, isSaturated } = findingOf(run);
  const [text, ...more] = sentences;
  const place = link && { time: momentOf(link), port: ports.find(link) };
  return { text, more, isSaturated, ...place, range: range?.name === WHOLE_RUN ? undefined : range };
}

function busiest({ summary: { subjects }, run }: Survey, ports: Ports): Finding {
  const topic = 'Most bytes';
  const top = subjects.toSorted((a, b) => bytesOf(b) - bytesOf(a)).at(0);
  if (!top || bytesOf(top) === 0) return nothing(topic, run.whole.links.length > 0 ? 'No traffic' : 'Not measured');
  const details = DIRECTIONS.flatMap((direction) => {
    const { bytes = 0, peakRate, peakAt } = top[direction] ?? {};
    if (!peakRate) return [];
    const text = `${top.title}, ${top.subject}, ${direction}: ${withPrefix(bytes, 'B')}, with a peak of ${withPrefix(peakRate, 'B/s')}`;
    return { text, time: peakAt, port: ports.find(top) };
  });
  return { topic, headline: withPrefix(bytesOf(top), 'B'), isWarning: false, details };
}

function saturation({ run }: Survey, ports: Ports): Finding {
  const topic = 'Time spent saturated';
  const links = run.whole.links.filter(({ utilization }) => utilization !== undefined);
  if (links.length === 0) return nothing(topic, 'Not measured', 'It needs links whose capacity is known.');
  const timeOf = ({ saturatedSeconds = 0 }: LinkFigures): number => saturatedSeconds * SECOND;
  const full = links.filter(timeOf).sort((a, b) => timeOf(b) - timeOf(a));
  if (full.length === 0) return nothing(topic, 'None', `No link reached ${percent(SATURATION)} of its capacity.`);
  const details = full.map((each) => ({
    text: `${describeLink(each)}: ${formatDuration(timeOf(each))} of ${formatDuration(each.measuredSeconds * SECOND)}`,
    time: each.saturatedAt,
    port: ports.find(each),
  }));
  return {
    topic,
    headline: `${formatDuration(timeOf(full[0]))} at ${percent(SATURATION)} or more`,
    isWarning: true,
    details,
  };
}

function errors({ summary: { subjects } }: Survey, ports: Ports): Finding {
  const topic = 'New errors';
  const risen = (port?: KnownPort): Extremes[] =>
    port?.lines.filter(({ series }) => series.field.role === 'errors').sort((a, b) => b.high - a.high) ?? [];
  const erring = subjects.filter(({ newErrors }) => newErrors).sort((a, b) => (b.newErrors ?? 0) - (a.newErrors ?? 0));
  if (erring.length === 0)
    return nothing(topic, subjects.some((each) => each.newErrors === 0) ? 'None' : 'Not measured');
  const details = erring.map((each) => {
    const port = ports.find(each);
    const counters = risen(port);
    const types = counters.map(({ series, high }) => `${series.title} +${high}`).join(', ');
    const time = counters.length > 0 ? Math.min(...counters.map(({ roseAt }) => roseAt)) : undefined;
    return { text: `${each.title}, ${each.subject}: ${types || `+${each.newErrors ?? 0}`}`, time, port };
  });
  const total = erring.reduce((sum, { newErrors = 0 }) => sum + newErrors, 0);
  return { topic, headline: counted(total, 'error'), isWarning: true, details };
}

export function detailOf(event: FabricEvent, ports: Ports): Detail {
  return { text: event.message, time: event.time, port: ports.ofEvent(event) };
}

function eventsOf(
  survey: Survey,
  ports: Ports,
  kinds: FabricEvent['kind'][],
  topic: string,
  noun: string,
): Finding | undefined {
  const count = kinds.reduce((sum, kind) => sum + (survey.eventCounts.get(kind) ?? 0), 0);
  if (count === 0) return undefined;
  const details = survey.events.filter(({ kind }) => kinds.includes(kind)).map((event) => detailOf(event, ports));
  return { topic, headline: counted(count, noun), isWarning: true, details, unlisted: count - details.length };
}

/** A device can have several tables, which their modules tell apart. */
function gapPlaceOf({ title, device, series }: Table): string {
  return [title, !title.includes(device) && device, series[0].field.module].filter(Boolean).join(', ');
}

/** When a switch falls silent, so does its thermometer, which is no second gap. */
function withoutEchoes(gaps: readonly ExplainedGap[]): ExplainedGap[] {
  const ofTraffic = gaps.filter(({ table }) => table.series.some(({ field }) => field.role === 'rate'));
  const echoes = (gap: ExplainedGap, other: ExplainedGap): boolean =>
    gap.table.device === other.table.device &&
    gap.cause === other.cause &&
    gap.start < other.end &&
    other.start < gap.end;
  return gaps.filter((gap) => ofTraffic.includes(gap) || !ofTraffic.some((other) => echoes(gap, other)));
}

function gaps(survey: Survey, ports: Ports): Finding {
  const { analysis, summary } = survey;
  const gaps = withoutEchoes(survey.gaps);
  const gapCount = survey.gapCount - survey.gaps.length + gaps.length;
  const places = new Map<Table, KnownPort | undefined>();
  const details = gaps.map(({ table, start, end, cause }) => ({
    text: `${gapPlaceOf(table)}: not measured for ${formatDuration(end - start)}. Cause: ${cause}`,
    time: start,
    until: end,
    port: entryOf(places, table, () => ports.find({ ...table, subject: table.series[0].subject })),
  }));
  const losses = Object.entries({
    'missed ticks': summary.missedTicks,
    'dropped frames': summary.droppedFrames,
    'dropped values': summary.droppedValues,
    'batches that the disk was too slow for': analysis.cost('sinkDrops', { sink: 'file' }),
  }).flatMap(([what, count]) => (count > 0 ? `${what}: ${count}` : []));
  return {
    topic: 'Gaps',
    headline: gapCount > 0 ? counted(gapCount, 'gap') : 'None',
    isWarning: gapCount > 0,
    details,
    unlisted: gapCount - details.length,
    note: losses.length > 0 ? `Since the recording began: ${losses.join('; ')}` : undefined,
  };
}

/** What a reader should know after the answer. "None" is said only of what was measured. */
export function findingsOf(survey: Survey, ports: Ports): Finding[] {
  const hasLinks = [...survey.extremes.values()].some(
    ({ series, hasValues }) => hasValues && series.field.module === 'link',
  );
  return [
    saturation(survey, ports),
    errors(survey, ports),
    eventsOf(survey, ports, ['link-change'], 'Link changes', 'change') ??
      nothing('Link changes', hasLinks ? 'None' : 'Not measured'),
    gaps(survey, ports),
    eventsOf(survey, ports, ['lost', 'xid'], 'Lost devices and XIDs', 'event') ?? [],
    busiest(survey, ports),
  ].flat();
}
