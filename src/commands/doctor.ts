import { Flags } from '@oclif/core';
import { resolveOptions } from '../settings/options.js';
import { BaseCommand } from '../terminal/base-command.js';
import { nsysFlag, settingFlags } from '../terminal/setting-flags.js';
import { diagnose } from '../tools/doctor/diagnose.js';
import { findingsJson, findingsText } from '../tools/doctor/findings-text.js';

export default class Doctor extends BaseCommand {
  static override summary = 'Say what is wrong with the PCIe fabric or with this set-up, where, and what to do';
  static override description =
    'Checks links, errors, ACS and payload sizes, then the sources, nsys and the plugins. It changes nothing, and does not sample: for errors as they happen, and those that a switch counts, use watch. Config space needs root. The exit status is 1 if a finding is an error.';
  static override examples = ['sudo lanescope doctor', 'lanescope doctor --json'];
  static override flags = {
    json: Flags.boolean({ summary: 'Print the findings as JSON' }),
    nsys: nsysFlag,
    ...settingFlags(['source', 'simulate', 'scenario', 'h3p-library', 'nvml-library', 'sysfs', 'procfs', 'run-dir']),
  };

  async run(): Promise<void> {
    const { flags } = await this.parse(Doctor);
    const findings = await diagnose(resolveOptions(flags), flags.nsys);
    this.log(flags.json ? findingsJson(findings) : findingsText(findings));
    if (findings.some(({ severity }) => severity === 'error')) process.exitCode = 1;
  }
}
