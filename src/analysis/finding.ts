// The answer to "which link limited which phase?", in words.

import { counted, listed, percent, withPrefix } from '../support/text.js';
import { formatSeconds } from '../support/time.js';
import { type LinkFigures, linkKey, type RangeFigures, type RunFigures, WHOLE_RUN } from './range-figures.js';
import { SATURATION } from './tally.js';

/** Framing takes a seventh or more of a packet below this size. */
const SMALL_PACKET_BYTES = 160;
/** A range is named only if it has this share of what the link did in the whole run. */
const MIN_SHARE = 0.1;

export interface Finding {
  /** Whole sentences. The first is the answer. */
  readonly sentences: readonly string[];
  /** What the answer is about, if any traffic was measured. */
  readonly range?: RangeFigures;
  readonly link?: LinkFigures;
  readonly isSaturated: boolean;
}

const nameOf = ({ name }: RangeFigures): string => (name === WHOLE_RUN ? 'the run' : `"${name}"`);

function highest<Item>(items: readonly Item[], scoreOf: (item: Item) => number | undefined): Item | undefined {
  const scored = items.map((item) => ({ item, score: scoreOf(item) ?? 0 })).filter(({ score }) => score > 0);
  return scored.sort((a, b) => b.score - a.score).at(0)?.item;
}

type LinkName = Pick<LinkFigures, 'host' | 'title' | 'subject' | 'kind' | 'role' | 'direction'>;

export const deviceName = ({ host, title }: Pick<LinkName, 'host' | 'title'>): string =>
  host ? `${host}: ${title}` : title;

/** A link and one of its directions, with what is on it. */
export const describeLink = (link: LinkName): string => `${deviceName(link)}, ${describeWay(link)}`;

/** The same, within its device. */
export function describeWay({ subject, kind, role, direction }: LinkName): string {
  const isIn = direction === 'receive';
  const way =
    kind === 'disk'
      ? isIn
        ? 'reading'
        : 'writing'
      : role
        ? `${isIn ? 'from' : 'to'} the ${role === 'upstream' ? 'host' : 'device'}`
        : direction;
  return `${subject}, ${way}`;
}

/** The edge of a neighbour's full window does not count, but in a short range, which has nothing but edges. */
const wasFull = ({ isEstimate }: RangeFigures, { peakUtilization }: LinkFigures): boolean =>
  isEstimate || Number(peakUtilization) >= SATURATION;

/** The range in which a link did most of something, and did little else: an outer range only dilutes its parts. */
function rangeOf(
  { ranges, whole }: RunFigures,
  link: LinkFigures,
  amountOf: (link: LinkFigures) => number,
  counts: typeof wasFull = () => true,
): [RangeFigures, LinkFigures] {
  const pairs = ranges.flatMap((range): [RangeFigures, LinkFigures][] => {
    const within = range.links.find((each) => linkKey(each) === linkKey(link));
    return within && counts(range, within) && amountOf(within) >= amountOf(link) * MIN_SHARE ? [[range, within]] : [];
  });
  return highest(pairs, ([, within]) => amountOf(within) ** 2 / within.measuredSeconds) ?? [whole, link];
}

/** The link and range with the highest mean use. The whole run wins only if no range stands out from it. */
function fullestOf({ ranges, whole, isChosen }: RunFigures, minBytes: number): [RangeFigures, LinkFigures] | undefined {
  const pairs = (isChosen ? ranges : [...ranges.filter(({ isEstimate }) => !isEstimate), whole]).flatMap((range) =>
    range.links.filter(({ bytes }) => bytes > minBytes).map((link): [RangeFigures, LinkFigures] => [range, link]),
  );
  return highest(pairs, ([, { utilization }]) => utilization);
}

function sharersOf({ links }: RangeFigures, link: LinkFigures): string[] {
  if (link.role !== 'upstream') return [];
  const ends = links.filter(
    ({ host, device, role, direction, bytes }) =>
      host === link.host &&
      device === link.device &&
      role === 'downstream' &&
      direction !== link.direction &&
      bytes > link.bytes / 20,
  );
  const names = ends.sort((a, b) => b.bytes - a.bytes).map(({ subject }) => subject);
  return names.length > 0
    ? [`Meanwhile the traffic ${link.direction === 'receive' ? 'went to' : 'came from'} ${listed(names, 4)}.`]
    : [];
}

function mixOf({ kind, bytes, writeBytes = 0, readDataBytes = 0, meanPacketBytes }: LinkFigures): string[] {
  if (meanPacketBytes === undefined)
    return kind === 'switch-port' ? ['To see what kind of traffic it was, sample with -m all,tlp.'] : [];
  const parts = { writes: writeBytes, 'read data': readDataBytes, 'read requests': bytes - writeBytes - readDataBytes };
  const [what, most] = Object.entries(parts).sort((a, b) => b[1] - a[1])[0];
  const cure =
    meanPacketBytes < SMALL_PACKET_BYTES
      ? 'Packets that small spend much of the link on headers: use larger transfers, and check the payload size with "lanescope doctor".'
      : 'Packets that large use the link well: move fewer bytes, or spread them over more links or more time.';
  return [
    `It was ${percent(Math.min(most / bytes, 1))} ${what}, in packets of ${Math.round(meanPacketBytes)} bytes on average. ${cure}`,
  ];
}

function detourOf({ ranges, whole, isChosen }: RunFigures): string[] {
  const pairs = (isChosen ? ranges : [...ranges, whole]).flatMap((range) =>
    range.switches.map((chip) => ({ range, chip })),
  );
  const worst = highest(pairs, ({ range, chip }) => chip.detourBytes ** 2 / range.openSeconds);
  if (!worst) return [];
  return [
    `In ${nameOf(worst.range)}, ${withPrefix(worst.chip.detourBytes, 'B')} between GPUs and NICs of ${worst.chip.title} went up to the host and came back, so GPUDirect seems not to be in use.`,
    '"sudo lanescope doctor" tells whether ACS redirects these ports; if not, the data is being copied through host memory.',
  ];
}

/** The link that was saturated longest, and in which range. Where none was, the one that came nearest. */
export function findingOf(run: RunFigures): Finding {
  const asked = run.isChosen ? run.ranges : [run.whole];
  const links = asked.flatMap((range) => range.links);
  const fullLinks = asked.flatMap((range) => range.links.filter((link) => wasFull(range, link)));
  const full = highest(fullLinks, ({ saturatedSeconds }) => saturatedSeconds);
  const busiest = highest(links, ({ bytes }) => bytes);
  const chosen = full ?? busiest;
  if (!chosen)
    return {
      sentences: [links.length > 0 ? 'No link carried any traffic.' : 'No traffic was measured.'],
      isSaturated: false,
    };
  const [range, link] = full
    ? rangeOf(run, full, (each) => each.saturatedSeconds ?? 0, wasFull)
    : (fullestOf(run, chosen.bytes / 100) ?? rangeOf(run, chosen, (each) => each.bytes));
  const rate = withPrefix(link.meanRate ?? 0, 'B/s');
  const instances = range.count > 1 ? `, over ${counted(range.count, 'instance')}` : '';
  const estimate = range.isEstimate ? ' That is an estimate, as the range is short.' : '';
  if (full) {
    const time = `${percent(link.saturatedRatio ?? 0)} of its time (${formatSeconds(link.saturatedSeconds ?? 0)}${instances})`;
    const who = range.name === WHOLE_RUN ? 'The run' : nameOf(range);
    // Where the link was full only now and then, figures of the whole range say little of those moments.
    const isTypical = Number(link.saturatedRatio) >= 0.5;
    const speed = isTypical ? `${rate} on average` : `up to ${withPrefix(link.peakRate ?? 0, 'B/s')}`;
    const answer = `${who} spent ${time} with a link full: ${describeLink(link)}, at ${speed}.${estimate}`;
    return {
      sentences: [answer, ...(isTypical ? sharersOf(range, link) : []), ...mixOf(link), ...detourOf(run)],
      range,
      link,
      isSaturated: true,
    };
  }
  const isKnown = link.utilization !== undefined;
  const isSaturated = Number(link.utilization) >= SATURATION;
  const verdict = isSaturated
    ? 'A link was full on average:'
    : isKnown
      ? `No link reached ${percent(SATURATION)} of its capacity. The nearest was`
      : 'The busiest link was';
  const use = isKnown ? `${percent(link.utilization)} of its capacity` : 'and its capacity is not known';
  const answer = `${verdict} ${describeLink(link)}: ${withPrefix(link.bytes, 'B')} in ${nameOf(range)} at ${rate}, ${use}.${estimate}`;
  return { sentences: [answer, ...detourOf(run)], range, link, isSaturated };
}
