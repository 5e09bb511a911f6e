import { Args } from '@oclif/core';
import { findingOf } from '../analysis/finding.js';
import { jsonText, warn } from '../support/text.js';
import { BaseCommand } from '../terminal/base-command.js';
import { caveatsOf, formatAnalysis } from '../terminal/range-text.js';
import { rangeFlags } from '../terminal/recording-flags.js';
import { analysisFlags } from '../tools/analyze/flags.js';
import { analyzeFiles } from '../tools/analyze/inputs.js';

export default class Analyze extends BaseCommand {
  static override summary = 'Say which link limited which phase of a run';
  static override description =
    'For each NVTX range: the bytes, rates, time saturated and new errors of each link, and which way the bytes went. Then the link changes, error bursts and lost devices. Several files, as of ranks or nodes, are analysed together.';
  static override usage = 'analyze FILE... [FLAGS]';
  static override examples = [
    'lanescope analyze run.arrows',
    'lanescope analyze run.nsys-rep --range all-reduce',
    'lanescope analyze run.*.arrows --json',
    'lanescope analyze /var/lib/lanescope/history --from 03:10 --to 03:15',
  ];
  static override strict = false;
  static override args = {
    file: Args.string({
      description: 'Recordings, folders of histories, or nsys reports',
      required: true,
      ignoreStdin: true,
    }),
  };
  static override flags = { ...analysisFlags, ...rangeFlags() };

  async run(): Promise<void> {
    const { argv, flags } = await this.parse(Analyze);
    const { run, events, notices } = await analyzeFiles(argv as string[], flags);
    const json = (): string =>
      jsonText({ finding: findingOf(run).sentences.join(' '), notes: [...notices, ...caveatsOf(run)], ...run }, 2);
    const text = (): string =>
      [formatAnalysis(run, flags.range ? Infinity : 12, flags.range ? 64 : 6), events.text()].join('\n\n').trimEnd();
    this.log(flags.json ? json() : text());
    for (const notice of notices) warn(notice);
  }
}
