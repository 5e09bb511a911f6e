import { percent, printable } from '../../support/text.js';
import { alignColumns, shorten, widthOf } from '../columns.js';
import type { Flow, Reading } from './meter.js';
import { clockOf, rateText, type Report, shareText } from './report.js';

export interface WindowSize {
  readonly columns: number;
  readonly rows: number;
}

interface Layout {
  /** Cells of a bar. */
  readonly bar: number;
  readonly peaks: 'each' | 'higher' | 'none';
  /** The window's width from which it is used. */
  readonly from: number;
}

const NARROWEST: Layout = { from: 0, bar: 0, peaks: 'none' };
const LAYOUTS: readonly Layout[] = [
  { from: 150, bar: 14, peaks: 'each' },
  { from: 120, bar: 8, peaks: 'each' },
  { from: 100, bar: 8, peaks: 'higher' },
  { from: 80, bar: 4, peaks: 'higher' },
];
const RATE_WIDTH = '99.9 GB/s'.length;
const MAX_EVENTS = 4;

function barOf(share: number | undefined, cells: number): string {
  if (share === undefined) return ' '.repeat(cells);
  const eighths = Math.round(share * cells * 8);
  return ('█'.repeat(eighths >> 3) + ' ▏▎▍▌▋▊▉'[eighths & 7].trim()).padEnd(cells, '░');
}

function numbersOf({ receive, transmit, errors, newErrors, lost }: Reading, { bar, peaks }: Layout): string[] {
  const flowCells = ({ rate, utilization, peakRate }: Flow): string[] => [
    (lost ? 'lost' : rateText(rate)).padStart(RATE_WIDTH),
    barOf(utilization, bar) + shareText(utilization).padStart(bar > 0 ? 5 : 4),
    ...(peaks === 'each' ? [rateText(peakRate).padStart(RATE_WIDTH)] : []),
  ];
  const higher = [receive.peakRate, transmit.peakRate].sort((a = 0, b = 0) => b - a)[0];
  return [
    ...flowCells(receive),
    ...flowCells(transmit),
    ...(peaks === 'higher' ? [rateText(higher).padStart(RATE_WIDTH)] : []),
    newErrors ? `${String(errors)} +${newErrors}` : String(errors ?? '-'),
  ];
}

function headerOf({ peaks }: Layout): string[] {
  const each = peaks === 'each' ? ['peak'] : [];
  return ['receive', 'use', ...each, 'transmit', 'use', ...each, ...(peaks === 'higher' ? ['peak'] : []), 'errors'];
}

/** Those that fit in so many lines with their headings. What is lost, has errors or has been busiest stays. */
function fitting(readings: readonly Reading[], lines: number): Reading[] {
  const peak = ({ receive, transmit }: Reading): number => (receive.peakRate ?? 0) + (transmit.peakRate ?? 0);
  const ranked = readings.toSorted(
    (a, b) =>
      Number(b.lost) - Number(a.lost) || Math.sign(b.errors ?? 0) - Math.sign(a.errors ?? 0) || peak(b) - peak(a),
  );
  const titles = new Set<string>();
  const kept = new Set(ranked.filter(({ title }, index) => index + 1 + titles.add(title).size <= lines));
  return readings.filter((reading) => kept.has(reading));
}

function tableOf(readings: readonly Reading[], columns: number): string[] {
  const layout = LAYOUTS.find(({ from }) => columns >= from) ?? NARROWEST;
  const [header, ...numbers] = alignColumns([headerOf(layout), ...readings.map((each) => numbersOf(each, layout))], 0);
  const names = readings.map(({ subject }) => ` ${printable(subject)}`);
  const nameWidth = Math.min(Math.max(columns - widthOf(header) - 1, 9), Math.max(0, ...names.map(widthOf)));
  const row = (name: string, rest: string): string => {
    // An address at the end tells twins apart, so it stays if there is room for a name too.
    const short = shorten(name, nameWidth, nameWidth >= 28 ? (/ \(\S+\)$/.exec(name)?.[0].length ?? 0) : 0);
    return `${short}${' '.repeat(Math.max(nameWidth - widthOf(short), 0))} ${rest}`;
  };
  const groups = new Map<string, string[]>();
  readings.forEach(({ title, observed }, index) => {
    const heading = observed === undefined ? title : `${title}, observed ${percent(observed)}`;
    groups.set(title, [...(groups.get(title) ?? [printable(heading)]), row(names[index], numbers[index])]);
  });
  return [row('', header), ...[...groups.values()].flat()];
}

/** What happened is at a message's end, so one that is too long first loses its heading, then part of its subject. */
function eventText(message: string, readings: readonly Reading[], width: number): string {
  if (widthOf(message) <= width) return printable(message);
  const heading = readings.find(({ title }) => message.startsWith(`${title}, `))?.title;
  const text = printable(message.slice(heading === undefined ? 0 : heading.length + 2));
  const [subject, what = ''] = text.split(/(: .*)/);
  return shorten(subject, Math.max(width - widthOf(what), 12)) + what;
}

/** The lines of the live table, none wider or more than the window has. `events` are all that are worth showing. */
export function screenLines({ time, readings, quiet, events }: Report, { columns, rows }: WindowSize): string[] {
  const recent = events.slice(Math.max(events.length - Math.min(MAX_EVENTS, Math.floor(rows / 6)), 0));
  const shown = fitting(readings, rows - 2 - recent.length);
  const status = [
    clockOf(time),
    ...(readings.some(({ simulated }) => simulated) ? ['SIMULATED'] : []),
    ...(shown.length < readings.length ? [`${readings.length - shown.length} more do not fit`] : []),
    ...(quiet > 0 ? [`${quiet} others have no new errors`] : []),
    'q quits',
  ];
  return [
    status.join(' | '),
    ...(readings.length > 0 ? tableOf(shown, columns) : ['Nothing here has traffic counters or new errors.']),
    ...recent.map((event) => `${clockOf(event.time)} ${eventText(event.message, readings, columns - 9)}`),
  ]
    .slice(0, rows)
    .map((line) => shorten(line, columns));
}
