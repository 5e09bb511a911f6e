import { existsSync, realpathSync } from 'node:fs';
import { combineRuns, mergeStreams } from '../../analysis/merge.js';
import { RangeAnalysis } from '../../analysis/range-analysis.js';
import { hasRanges, type RunFigures } from '../../analysis/range-figures.js';
import type { Batch } from '../../model/batch.js';
import type { Range } from '../../model/range.js';
import { locateNsys } from '../../nsys/locate.js';
import { Excerpt } from '../../recording/excerpt.js';
import { parseSelection, type SelectionFlags } from '../../recording/selection.js';
import { Failure, UsageError } from '../../support/errors.js';
import { listed } from '../../support/text.js';
import { SECOND } from '../../support/time.js';
import { rangeTitle } from '../../terminal/range-text.js';
import { FirstEvents } from './events.js';

/** Recordings whose clocks are this near are from one boot. */
const MAX_CLOCK_STEP = 60 * SECOND;
/** A recording names its machine within its first moments. */
const MACHINE_TIME = 5 * SECOND;

export interface AnalyzeFlags extends Pick<SelectionFlags, 'from' | 'to'> {
  readonly range?: readonly string[];
  readonly nsys?: string;
}

interface Input {
  readonly host: string | undefined;
  readonly start: number;
  readonly wallClockOffset: number;
  readonly batches: AsyncIterable<Batch> | Iterable<Batch>;
  /** Call after reading. */
  finish(): Promise<readonly string[]>;
}

async function hostOf(excerpt: Excerpt): Promise<string | undefined> {
  const again = await excerpt.reopen();
  for await (const { time } of again) if (time > again.start + MACHINE_TIME) break;
  await again.recording.close();
  return (await again.recording.machine)?.host;
}

async function openInput(path: string, flags: AnalyzeFlags, needsHost: boolean): Promise<Input> {
  if (/\.nsys-rep$/i.test(path)) {
    if (flags.from ?? flags.to)
      throw new UsageError(`--from and --to are for recordings, and ${path} is a report. Choose with --range.`);
    if (!existsSync(path)) throw new Failure(`Cannot read ${path}: no such file or directory.`);
    const report = await (await import('../../nsys/report.js')).readReport(locateNsys(flags.nsys), path);
    return { ...report, finish: () => Promise.resolve(report.notices.map((notice) => `${path}: ${notice}`)) };
  }
  const excerpt = await Excerpt.open(path, parseSelection({ from: flags.from, to: flags.to }));
  const { recording, start } = excerpt;
  if (needsHost) await recording.checkRereadable();
  async function finish(): Promise<string[]> {
    await recording.close();
    return [excerpt.spanNotice ?? [], recording.notice ? `${path}: ${recording.notice}` : []].flat();
  }
  return {
    host: needsHost ? await hostOf(excerpt) : undefined,
    start,
    wallClockOffset: recording.wallClockOffset,
    batches: excerpt,
    finish,
  };
}

/** By a name for each machine, or for each boot of one. */
function byMachine(inputs: readonly Input[]): Map<string, Input[]> {
  const machines = new Map<string, Input[]>();
  for (const input of inputs) {
    const host = input.host ?? 'unknown host';
    const twins = [...machines.values()].filter(([first]) => first.host === input.host);
    const same = twins.find(([first]) => Math.abs(first.wallClockOffset - input.wallClockOffset) < MAX_CLOCK_STEP);
    if (!same?.push(input)) machines.set(twins.length > 0 ? `${host} (${twins.length + 1})` : host, [input]);
  }
  return machines;
}

/** Chooses ranges by name, or as "domain: name", in any letter case. It remembers some names, to tell of a wrong one. */
function rangeChooser(typed: readonly string[]): {
  wants: (range: Pick<Range, 'name' | 'domain'>) => boolean;
  check: () => void;
} {
  const plain = (text: string): string =>
    text
      .trim()
      .toLowerCase()
      .replace(/\s*:\s*/g, ':');
  const [unmatched, verdicts] = [new Set(typed), new Map<string, boolean>()];
  return {
    wants(range) {
      const title = rangeTitle(range);
      const known = verdicts.get(title);
      if (known !== undefined) return known;
      const matches = typed.filter((each) => [range.name, title].some((name) => plain(name) === plain(each)));
      for (const each of matches) unmatched.delete(each);
      if (verdicts.size < 10_000) verdicts.set(title, matches.length > 0);
      return matches.length > 0;
    },
    check() {
      const known =
        verdicts.size > 0
          ? `The ranges are: ${listed(verdicts.keys())}.`
          : 'There are no NVTX ranges, so leave out --range.';
      for (const name of unmatched) throw new Failure(`There is no range "${name}". ${known}`);
    },
  };
}

/** Analyses recordings, histories and nsys reports together. `notices` tell what could not be read, a line each. */
export async function analyzeFiles(
  paths: readonly string[],
  flags: AnalyzeFlags,
  perInstance = false,
): Promise<{ run: RunFigures; events: FirstEvents; notices: string[] }> {
  const distinct = [
    ...new Map(
      paths.map((path) => [existsSync(path) && !path.startsWith('/dev/') ? realpathSync(path) : path, path]),
    ).values(),
  ];
  const inputs: Input[] = [];
  const chooser = flags.range && rangeChooser(flags.range);
  const runs = new Map<string, RunFigures>();
  const events = new FirstEvents();
  const notices: string[] = [];
  try {
    for (const path of distinct) inputs.push(await openInput(path, flags, distinct.length > 1));
    const machines = byMachine(inputs);
    for (const [host, own] of machines) {
      const analysis = new RangeAnalysis({
        from: Math.min(...own.map(({ start }) => start)),
        wants: chooser?.wants,
        perInstance,
      });
      for await (const batch of mergeStreams(own.map(({ batches }) => batches))) {
        analysis.write(batch);
        events.add(batch, machines.size > 1 ? host : undefined);
      }
      runs.set(host, analysis.finish());
    }
  } finally {
    for (const input of inputs) notices.push(...(await input.finish()));
  }
  chooser?.check();
  const run = { ...combineRuns(runs), ...(chooser && { isChosen: true }) };
  if (!hasRanges(run))
    notices.push(
      'There are no NVTX ranges, so the whole run is the one range. "lanescope record -- APP" captures those of an application.',
    );
  return { run, events, notices: [...new Set(notices)] };
}
