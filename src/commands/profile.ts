import { Flags } from '@oclif/core';
import { loadTimeline } from '../../exporters/nvtx/timeline.js';
import { checkApplication } from '../cli/application.js';
import { splitApplication, splitForeignOptions } from '../cli/arguments.js';
import { BaseCommand } from '../cli/base-command.js';
import { nsysFlag, samplingFlags } from '../cli/sampling-flags.js';
import { formatSummary } from '../cli/summary-text.js';
import { locateNsys } from '../nsys/locate.js';
import { runProfile } from '../nsys/profile.js';
import { resolveOptions } from '../options/options.js';
import { checkSources } from '../session/discover.js';
import { chooseSink } from '../sinks/registry.js';
import { UsageError } from '../support/errors.js';
import { warn } from '../support/text.js';

export default class Profile extends BaseCommand {
  static override summary = 'Run an application under Nsight Systems, with the counters on its timeline';
  static override description =
    'Checks the flags and devices first, and ends with a summary of each port. Long options that are not listed here, such as --trace=cuda,nvtx, go to "nsys profile". The default interval is 10 ms.';
  static override usage = 'profile [FLAGS] [NSYS OPTIONS] -- APP [ARGS...]';
  static override examples = [
    'lanescope profile -- ./my_app',
    'lanescope profile --simulate -o demo -- sleep 2',
    'lanescope profile -s h3p -p 0,32 -t 2 --trace=cuda,nvtx -- python train.py',
  ];
  static override flags = {
    output: Flags.string({
      char: 'o',
      summary: 'The report to write. Default: report1.nsys-rep, and so on',
      helpValue: 'REPORT',
    }),
    force: Flags.boolean({ summary: 'Overwrite the report if it exists' }),
    nsys: nsysFlag,
    ...samplingFlags(),
  };

  async run(): Promise<void> {
    const { own, application } = splitApplication(this.argv);
    if (application.length === 0)
      throw new UsageError('Name the application after "--", as in: lanescope profile -- ./my_app');
    const split = splitForeignOptions(own, Object.keys(Profile.flags));
    const { flags } = await this.parse(Profile, split.own);
    const options = resolveOptions(flags);
    const nsys = locateNsys(flags.nsys);
    loadTimeline();
    checkApplication(application[0]);
    await Promise.all(options.sinks.map(chooseSink));
    await checkSources(options);

    const request = { flags, cwd: process.cwd() };
    const run = { nsys, output: flags.output, nsysOptions: split.foreign, application, request };
    const { status, result, report } = await runProfile(run, flags.force);
    result?.messages.forEach(warn);
    if (result?.summary) this.log(`\n${formatSummary(result.summary)}`);
    else if (!result)
      warn('The plugin did not report back, so the timeline may have no counters. See the messages of nsys above.');
    if (report) this.log(`Report: ${report}`);
    process.exitCode = status || (result?.summary ? 0 : 1);
  }
}
