import type { Range } from '../model/range.js';
import { entryOf } from '../support/collections.js';
import { SECOND } from '../support/time.js';
import { type Cell, GPU_WORK_TABLES, type ReportTables } from './report-tables.js';

const EVENT = { pushPop: 59, startEnd: 60, domain: 75 };

/** nsys packs a pid and a thread id into the low 48 bits. */
const pidOf = (globalId: Cell): number => Number((BigInt(globalId ?? 0) >> 24n) & 0xffffffn);
const threadOf = (globalId: Cell): number => Number(BigInt(globalId ?? 0) & 0xffffffn);

interface Launch {
  readonly time: number;
  readonly start: number;
  readonly end: number;
}

/**
 * In order: the CUDA calls that gave a GPU work, and when that work ran. They are by pid and thread for the `annotated`
 * threads, and by pid for the rest, which work for the others: PyTorch launches a backward pass from such a thread.
 */
async function readLaunches(tables: ReportTables, annotated: ReadonlySet<string>): Promise<Map<string, Launch[]>> {
  const work = new Map<string, { start: number; end: number }>();
  for (const table of GPU_WORK_TABLES) {
    await tables.each(table, ['start', 'end', 'globalPid', 'correlationId'], ([start, end, process, call]) => {
      const span = entryOf(work, `${pidOf(process)} ${String(call)}`, () => ({ start: Infinity, end: -Infinity }));
      span.start = Math.min(span.start, Number(start));
      span.end = Math.max(span.end, Number(end));
    });
  }
  const launches = new Map<string, Launch[]>();
  await tables.each('CUPTI_ACTIVITY_KIND_RUNTIME', ['start', 'globalTid', 'correlationId'], ([time, thread, call]) => {
    const span = work.get(`${pidOf(thread)} ${String(call)}`);
    const own = `${pidOf(thread)} ${threadOf(thread)}`;
    if (span)
      entryOf(launches, annotated.has(own) ? own : String(pidOf(thread)), () => []).push({
        time: Number(time),
        ...span,
      });
  });
  for (const list of launches.values()) list.sort((a, b) => a.time - b.time);
  return launches;
}

/** From the start of the first work that a range launched to the end of the last. Undefined if it launched none. */
function spanOnGpu(
  lists: readonly (readonly Launch[])[],
  from: number,
  to: number,
): Pick<Range, 'start' | 'end'> | undefined {
  let [start, end] = [Infinity, -Infinity];
  for (const launches of lists) {
    let [at, past] = [0, launches.length];
    while (at < past) {
      const middle = (at + past) >> 1;
      if (launches[middle].time < from) at = middle + 1;
      else past = middle;
    }
    for (; at < launches.length && launches[at].time <= to; at++) {
      start = Math.min(start, launches[at].start);
      end = Math.max(end, launches[at].end);
    }
  }
  return start < end ? { start, end } : undefined;
}

/** A report's ranges in order of their starts, with `zero` added to their times, and how many have their span on the GPU. */
export async function readRanges(
  tables: ReportTables,
  strings: ReadonlyMap<number, string>,
  zero: number,
  duration: number,
): Promise<{ ranges: Range[]; onGpu: number }> {
  const domains = new Map<string, string>();
  const annotated = new Set<string>();
  const columns = ['eventType', 'text', 'textId', 'globalTid', 'domainId', 'start', 'end'];
  const nameOf = (text: Cell, id: Cell): string => String(text ?? strings.get(Number(id ?? NaN)) ?? '(unnamed)');
  await tables.each('NVTX_EVENTS', columns.slice(0, 5), ([type, text, textId, place, domain]) => {
    if (type === EVENT.domain) domains.set(`${pidOf(place)} ${String(domain)}`, nameOf(text, textId));
    if (type === EVENT.pushPop || type === EVENT.startEnd) annotated.add(`${pidOf(place)} ${threadOf(place)}`);
  });
  const launches = await readLaunches(tables, annotated);
  const names = new Map<string, string>();
  const ranges: Range[] = [];
  let onGpu = 0;
  await tables.each('NVTX_EVENTS', columns, ([type, text, textId, place, domainId, from, to]) => {
    if (type !== EVENT.pushPop && type !== EVENT.startEnd) return;
    const [pid, thread, given] = [pidOf(place), threadOf(place), nameOf(text, textId)];
    // A range that was open when its process was killed has an end that makes no sense.
    const isOpen = to === null || Number(to) < Number(from) || Number(to) > duration + 10 * SECOND;
    const onCpu = { start: Number(from), end: isOpen ? Math.max(duration, Number(from)) : Number(to) };
    const lists = launches.size > 0 ? [`${pid} ${thread}`, String(pid)].map((key) => launches.get(key) ?? []) : [];
    const projected = spanOnGpu(lists, onCpu.start, onCpu.end);
    if (projected) onGpu++;
    const { start, end } = projected ?? onCpu;
    const [name, domain] = [entryOf(names, given, () => given), domains.get(`${pid} ${String(domainId)}`) ?? ''];
    const range = { name, domain, pid, thread, start: start + zero, end: end + zero };
    ranges.push(isOpen ? { ...range, isOpen } : range);
  });
  return { ranges: ranges.sort((a, b) => a.start - b.start), onGpu };
}
