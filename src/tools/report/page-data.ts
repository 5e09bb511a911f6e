import { hasRanges, type RangeFigures } from '../../analysis/range-figures.js';
import { type Field, UNIT_SYMBOLS } from '../../model/field.js';
import type { Excerpt } from '../../recording/excerpt.js';
import type { Machine } from '../../recording/machine.js';
import { entryOf } from '../../support/collections.js';
import { SECOND } from '../../support/time.js';
import { Buckets } from './buckets.js';
import { fabricOf } from './fabric.js';
import type { LinkUse, PageData, RangeRow, Scale } from './page/data.js';
import type { Ports } from './ports.js';
import { keyOfRange, RangeBars } from './range-bars.js';
import type { Survey } from './survey.js';
import { rangeLabel } from './tables.js';

/** Lines share a chart if they share a scale, which plain numbers of different fields do not. */
function scaleKey({ module, name, unit, kind, role }: Field): string {
  return [module, unit === 'count' && role !== 'errors' ? name : unit, kind, role].join();
}

function usesOf({ links }: RangeFigures, ports: Ports): RangeRow['links'] {
  const uses: Record<number, LinkUse> = {};
  const higher = (a?: number, b?: number): number | undefined =>
    b === undefined ? a : Math.max(a ?? 0, Number(b.toPrecision(4)));
  for (const link of links) {
    const index = ports.find(link)?.index;
    if (index === undefined) continue;
    const { rate, utilization }: LinkUse = uses[index] ?? {};
    const hasErrors = Boolean(link.newErrors) || undefined;
    uses[index] = { rate: higher(rate, link.meanRate), utilization: higher(utilization, link.utilization), hasErrors };
  }
  return uses;
}

/** Reads the recording a second time, as far as the survey did, for all that the page's script needs. */
export async function readPageData(
  excerpt: Excerpt,
  survey: Survey,
  ports: Ports,
  machine: Machine | undefined,
): Promise<{ data: PageData; codes: Uint16Array }> {
  const duration = Math.max(excerpt.end - excerpt.start, 1);
  const buckets = new Buckets(
    ports.all.flatMap(({ lines }) => lines),
    duration,
  );
  const { rows } = survey.rangeCounts;
  const bars = new RangeBars(rows, duration);
  for await (const batch of await excerpt.reopen()) {
    if (batch.time > survey.lastBatch) break;
    buckets.add(batch);
    bars.add(batch);
  }
  buckets.finish();
  bars.finish();

  const { start: zero } = excerpt.recording;
  const seconds = (time: number): number => (time - zero) / SECOND;
  const gridNumbers = new Map([...buckets.grids.keys()].map((sampling, at) => [sampling, at]));
  const scales: Scale[] = [];
  const scaleNumbers = new Map<string, number>();
  const scaleOf = (field: Field): number => {
    const { kind, module, role, unit } = field;
    return entryOf(
      scaleNumbers,
      scaleKey(field),
      () => scales.push({ kind, module, role, symbol: UNIT_SYMBOLS[unit] }) - 1,
    );
  };
  const lines = ports.all.flatMap(({ index: port, lines }) =>
    lines.map((each) => {
      const { field, title, direction } = each.series;
      const [low, high] = each.hasValues ? [each.low, each.high] : [0, 0];
      const grid = gridNumbers.get(each.sampling) ?? 0;
      return { port, scale: scaleOf(field), grid, title, direction, low, high, at: buckets.placeOf(each) };
    }),
  );
  const analysed = new Map(hasRanges(survey.run) ? survey.run.ranges.map((each) => [keyOfRange(each), each]) : []);
  const data: PageData = {
    clocks: survey.clockSteps.map(({ time, offset }) => ({ since: seconds(time), began: (zero + offset) / SECOND })),
    whole: [seconds(excerpt.start), seconds(excerpt.start + duration)],
    host: machine?.host ?? '',
    ports: ports.all.map(({ page }) => page),
    scales,
    lines,
    grids: [...buckets.grids.values()].map((grid) => grid.pack(zero)),
    gaps: survey.gaps.map(({ samplings, start, end, cause }) => ({
      grids: samplings.flatMap((each) => gridNumbers.get(each) ?? []),
      span: [seconds(start), seconds(end)],
      cause,
    })),
    events: survey.events.map(({ time, message }) => ({ time: seconds(time), message })),
    ranges: rows.map(({ name, domain }) => {
      const figures = analysed.get(keyOfRange({ name, domain }));
      const row = { name, domain, label: rangeLabel({ name, domain }) };
      return { ...row, bars: bars.pack(row, zero), links: figures && usesOf(figures, ports) };
    }),
    fabric: fabricOf(ports.all, machine),
  };
  return { data, codes: buckets.codes };
}
