import { bytesOf, type SubjectSummary, type Summary, type TrafficSummary } from '../sinks/summary.js';
import { counted, percent, withPrefix } from '../support/text.js';
import { alignColumns } from './columns.js';

/** With more subjects than this, the quietest are left out. */
const MOST_ROWS = 40;
const HEADER = ['', 'receive', 'peak', 'transmit', 'peak', 'peak use', 'new errors'];

function trafficCells(traffic: TrafficSummary | undefined): string[] {
  if (!traffic?.seconds) return ['-', '-'];
  return [withPrefix(traffic.bytes / traffic.seconds, 'B/s'), withPrefix(traffic.peakRate, 'B/s')];
}

/** A subject's row: its name, each direction's mean and peak, its peak use and its new errors. */
export function cellsOf({ subject, receive, transmit, peakUtilization, newErrors }: SubjectSummary): string[] {
  const use = peakUtilization === undefined ? '-' : percent(peakUtilization);
  return [`  ${subject}`, ...trafficCells(receive), ...trafficCells(transmit), use, String(newErrors ?? '-')];
}

function losses({ reads, missedTicks, droppedFrames, droppedValues }: Summary): string {
  return `${reads} reads; ${counted(missedTicks, 'tick')} missed, ${droppedFrames} frames and ${droppedValues} values dropped.`;
}

/** Mean and peak rates of each port and device, for a terminal. */
export function formatSummary(summary: Summary): string {
  const worthARow = summary.subjects.filter(
    ({ subject, receive, transmit, newErrors }) => receive ?? transmit ?? (newErrors || subject.startsWith('Port ')),
  );
  const ranked = worthARow.toSorted((a, b) => (b.newErrors ?? 0) - (a.newErrors ?? 0) || bytesOf(b) - bytesOf(a));
  const kept = new Set(ranked.slice(0, MOST_ROWS));
  const shown = worthARow.filter((subject) => kept.has(subject));

  const titles = [...new Set(shown.map(({ title }) => title))];
  const isSwitch = (title: string): number => Number(Object.hasOwn(summary.observed, title));
  const rows = titles
    .sort((a, b) => isSwitch(b) - isSwitch(a) || a.localeCompare(b, 'en', { numeric: true }))
    .flatMap((title) => [
      [isSwitch(title) ? `${title}, observed ${percent(summary.observed[title])} of the time` : title],
      ...shown.filter((subject) => subject.title === title).map(cellsOf),
    ]);
  const leftOut = worthARow.length - shown.length;
  return [
    ...(rows.length > 0 ? alignColumns([HEADER, ...rows]) : []),
    ...(leftOut > 0 ? [`${leftOut} quieter ports and devices are not shown.`] : []),
    losses(summary),
  ].join('\n');
}
