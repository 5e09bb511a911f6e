import { Flags } from '@oclif/core';
import { fieldsJson, fieldsText } from '../catalog/fields-text.js';
import { surveyFields } from '../catalog/survey.js';
import { BaseCommand } from '../cli/base-command.js';
import { samplingFlags } from '../cli/sampling-flags.js';
import { FLAG_NAMES } from '../options/flags.js';
import { resolveOptions } from '../options/options.js';

export default class Fields extends BaseCommand {
  static override summary = 'List the fields, their names in other tools, and whether this machine has them';
  static override description = 'It samples for about a second, to see which fields get a value.';
  static override examples = ['lanescope fields', 'lanescope fields --all --json', 'lanescope fields -s pcie -m error'];
  static override flags = {
    all: Flags.boolean({ summary: 'Also list the fields that only --all-fields samples', aliases: ['all-fields'] }),
    json: Flags.boolean({ summary: 'Print the list as JSON' }),
    ...samplingFlags(FLAG_NAMES.filter((name) => name !== 'sink' && name !== 'interval' && name !== 'all-fields')),
  };

  async run(): Promise<void> {
    const { flags } = await this.parse(Fields);
    const fields = await surveyFields(resolveOptions({ ...flags, 'all-fields': flags.all }));
    this.log(flags.json ? fieldsJson(fields) : fieldsText(fields));
  }
}
