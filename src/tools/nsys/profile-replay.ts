import { resolve } from 'node:path';
import { Analysis, type Summary } from '../../analysis/analysis.js';
import { formatSpan } from '../../recording/dates.js';
import { Excerpt } from '../../recording/excerpt.js';
import { FILTER_NAMES, parseSelection, type SelectionFlags } from '../../recording/selection.js';
import { SAMPLING_SETTINGS, type TypedFlags } from '../../settings/table.js';
import { UsageError } from '../../support/errors.js';
import { packagePath } from '../../support/package.js';
import { warn } from '../../support/text.js';
import { type NsysOutcome, type NsysRun, prepareNsys } from './profile.js';

/** The replaying process is of no interest itself. */
const QUIET_OPTIONS = ['--sample=none', '--cpuctxsw=none', '--trace=nvtx'];
const PASSED_ON = [...FILTER_NAMES, 'sink'] as const;

/**
 * Profiles `lanescope replay --sink nvtx`. That takes as long as the recording did, because nsys keeps no sample
 * from before its profile began or after it ended.
 */
export async function profileReplay(
  run: NsysRun,
  path: string,
  flags: TypedFlags & SelectionFlags,
): Promise<NsysOutcome & { summary: Summary }> {
  const useless = SAMPLING_SETTINGS.map(({ flag }) => flag).find(
    (name) => flags[name] && !PASSED_ON.some((each) => each === name),
  );
  if (useless) throw new UsageError(`--${useless} is for sampling, and --replay samples nothing. Leave it out.`);
  const launch = prepareNsys(run);
  // A first reading finds any fault before the long wait.
  const excerpt = await Excerpt.open(path, parseSelection(flags));
  await excerpt.recording.checkRereadable();
  const summary = new Analysis(excerpt.start);
  for await (const batch of excerpt) summary.write(batch);
  await excerpt.recording.close();
  if (excerpt.spanNotice) warn(excerpt.spanNotice);
  warn(
    `Playing ${path} into nsys, which takes ${formatSpan(excerpt.end - excerpt.start)}. --from and --to choose a part.`,
  );

  const passed = PASSED_ON.flatMap((name) => [flags[name] ?? []].flat().map((value) => `--${name}=${String(value)}`));
  const replay = [
    process.execPath,
    packagePath('bin/run.js'),
    'replay',
    resolve(path),
    '--sink=nvtx',
    ...passed,
    ...excerpt.spanFlags,
  ];
  const isChosen = (option: string): boolean =>
    run.nsysOptions.some((each) => each.split('=')[0] === option.split('=')[0]);
  const outcome = await launch(
    QUIET_OPTIONS.filter((option) => !isChosen(option)),
    replay,
  );
  return { ...outcome, summary: summary.summary() };
}
