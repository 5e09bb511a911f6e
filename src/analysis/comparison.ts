// Two runs, range by range and instance by instance. Whole-run means would differ with where each run began and ended.

import { hasRanges, type LinkFigures, linkKey, type RangeFigures, type RunFigures } from './range-figures.js';
import type { Spread } from './spread.js';

const MIN_INSTANCES = 5;
const MIN_OBSERVED = 0.25;
/** A link with less than this share of the bytes of a range's busiest one, or less than a megabyte, is background. */
const MIN_BYTES_SHARE = 0.05;
const MIN_BYTES = 1e6;

/** One figure per instance, in both runs. */
export interface Change {
  readonly figure: 'seconds' | 'bytes' | 'saturatedSeconds';
  /** For the figures of a link. */
  readonly link?: Pick<
    LinkFigures,
    'host' | 'source' | 'device' | 'port' | 'direction' | 'kind' | 'role' | 'title' | 'subject'
  >;
  readonly before: Spread;
  readonly after: Spread;
  /** 1 or -1 for a change that is past both the tolerance and the noise; otherwise 0. */
  readonly sign: number;
}

export interface RangeComparison {
  readonly name: string;
  readonly domain: string;
  readonly verdict: 'regression' | 'improvement' | 'unchanged' | 'none';
  /** Why there is no verdict, or none on its links. */
  readonly reason?: string;
  /** Its time first, then the figures of its links that matter. */
  readonly changes: readonly Change[];
}

/**
 * Both the means and the medians are tried: a stray instance hides a change from the first, and a change to a few
 * instances from the second. `floor` is the least difference that sampling can resolve.
 */
function signOf(before: Spread, after: Spread, tolerance: number, floor = 0): number {
  // Near Student's t for one false alarm in a thousand.
  const margin = 3.1 + 12 / (Math.min(before.count, after.count) - 1);
  const test = (centre: 'mean' | 'median', width: 'deviation' | 'robustDeviation', efficiency: number): number => {
    const difference = after[centre] - before[centre];
    const noise = margin * efficiency * Math.sqrt(before[width] ** 2 / before.count + after[width] ** 2 / after.count);
    const allowed = tolerance * before[centre];
    const size = Math.abs(difference);
    return size > Math.max(allowed, floor) && size - noise > allowed / 2 ? Math.sign(difference) : 0;
  };
  return test('median', 'robustDeviation', 1.25) || test('mean', 'deviation', 1);
}

function linkChanges(
  runs: readonly RunFigures[],
  [before, after]: readonly RangeFigures[],
  tolerance: number,
): { changes: Change[]; unseen: number } {
  const later = new Map(after.links.map((link) => [linkKey(link), link]));
  const peaks = new Map<string, number>();
  for (const link of runs.flatMap(({ whole }) => whole.links))
    peaks.set(linkKey(link), Math.max(link.peakRate ?? 0, peaks.get(linkKey(link)) ?? 0));
  const perInstance = (link: LinkFigures | undefined, { count }: RangeFigures): number => (link?.bytes ?? 0) / count;
  const least = Math.max(
    MIN_BYTES,
    ...[before, after].flatMap((range) => range.links.map((link) => perInstance(link, range) * MIN_BYTES_SHARE)),
  );
  let unseen = 0;
  const changes = before.links.flatMap((one) => {
    const other = later.get(linkKey(one));
    if (Math.max(perInstance(one, before), perInstance(other, after)) < least) return [];
    const isSeen = (link: LinkFigures): boolean =>
      link.observedRatio >= MIN_OBSERVED && Number(link.perInstance?.bytes.count) >= MIN_INSTANCES;
    if (!one.perInstance || !other?.perInstance || !isSeen(one) || !isSeen(other)) {
      unseen++;
      return [];
    }
    const { host, source, device, port, direction, kind, role, title, subject } = one;
    const link = { host, source, device, port, direction, kind, role, title, subject };
    const window = Math.max(one.windowSeconds, other.windowSeconds);
    // A window at each edge of an instance may go either way.
    const floors = { bytes: (Number(peaks.get(linkKey(one))) * window) / 2, saturatedSeconds: 2 * window };
    const spreads = [one.perInstance, other.perInstance];
    return (['bytes', 'saturatedSeconds'] as const).flatMap((figure) => {
      const [was, is] = spreads.map((each) => each[figure]);
      const isKnown = Math.min(was.count, is.count) >= MIN_INSTANCES && was.mean + is.mean > 0;
      return isKnown ? { figure, link, before: was, after: is, sign: signOf(was, is, tolerance, floors[figure]) } : [];
    });
  });
  return { changes, unseen };
}

/** The mean time of the instances that never ended. */
const unclosedTime = ({ seconds, unclosed, duration }: RangeFigures): number =>
  unclosed > 0 ? (seconds - duration.mean * duration.count) / unclosed : 0;

function compareRange(
  runs: readonly RunFigures[],
  before: RangeFigures,
  after: RangeFigures,
  tolerance: number,
): RangeComparison {
  const { name, domain } = before;
  const time = { figure: 'seconds', before: before.duration, after: after.duration } as const;
  const fewest = Math.min(before.duration.count, after.duration.count);
  const none = (reason: string): RangeComparison => ({
    name,
    domain,
    verdict: 'none',
    reason,
    changes: [{ ...time, sign: 0 }],
  });
  if (!runs.every(hasRanges))
    return none('a run without ranges is one instance, and its noise is unknown. Mark its steps with NVTX');
  if (fewest < MIN_INSTANCES)
    return none(`too few instances (${fewest}) to tell a change from noise; it takes ${MIN_INSTANCES}`);
  const sign = signOf(before.duration, after.duration, tolerance);
  if (unclosedTime(after) > 2 * Math.max(unclosedTime(before), before.duration.mean + 3 * before.duration.deviation)) {
    const reason = 'an instance was still open after more than twice its usual time';
    return { name, domain, verdict: 'regression', reason, changes: [{ ...time, sign }] };
  }
  const timeOnly =
    before.isEstimate || after.isEstimate
      ? 'it is too short for the sampling windows, so only its time is compared'
      : [before, after].some(({ seconds, openSeconds }) => seconds > openSeconds * 1.01)
        ? 'its instances overlap and share their bytes, so only its time is compared'
        : undefined;
  const { changes, unseen } = timeOnly ? { changes: [], unseen: 0 } : linkChanges(runs, [before, after], tolerance);
  const signs = changes.map((change) => change.sign);
  // Traffic that has moved to another link is no regression if the range got faster by it.
  const overall = sign || (signs.includes(1) ? 1 : Math.min(...signs, 0));
  const isBlind =
    unseen > 0 ||
    [before, after].some(({ links }) => links.length === 0) !== (before.links.length + after.links.length === 0);
  const reason = isBlind ? 'too little of its links was observed to compare their traffic' : timeOnly;
  const verdict = overall > 0 ? 'regression' : overall < 0 ? 'improvement' : isBlind ? 'none' : 'unchanged';
  return { name, domain, verdict, reason, changes: [{ ...time, sign }, ...changes] };
}

/** Both runs need their spreads per instance. `tolerance` is a share of the first run's figure. */
export function compareRuns(before: RunFigures, after: RunFigures, tolerance: number): RangeComparison[] {
  const keyOf = ({ name, domain }: RangeFigures): string => `${domain}\0${name}`;
  const [earlier, later] = [before, after].map(({ ranges }) => new Map(ranges.map((range) => [keyOf(range), range])));
  return [...new Map([...earlier, ...later])].map(([key, { name, domain }]) => {
    const [one, other] = [earlier.get(key), later.get(key)];
    if (one && other) return compareRange([before, after], one, other, tolerance);
    return { name, domain, verdict: 'none', reason: `it is only in the ${one ? 'first' : 'second'} run`, changes: [] };
  });
}
