import { Flags } from '@oclif/core';
import { resolveOptions } from '../settings/options.js';
import { SAMPLING_SETTINGS } from '../settings/table.js';
import { BaseCommand } from '../terminal/base-command.js';
import { settingFlags } from '../terminal/setting-flags.js';
import { fieldsJson, fieldsText } from '../tools/fields/fields-text.js';
import { surveyFields } from '../tools/fields/survey.js';

export default class Fields extends BaseCommand {
  static override summary = 'List the fields, their names in other tools, and whether this machine has them';
  static override description = 'It samples for about a second, to see which fields get a value.';
  static override examples = ['lanescope fields', 'lanescope fields --all --json', 'lanescope fields -s pcie -m error'];
  static override flags = {
    all: Flags.boolean({ summary: 'Also list the fields that only --all-fields samples', aliases: ['all-fields'] }),
    json: Flags.boolean({ summary: 'Print the list as JSON' }),
    ...settingFlags(
      SAMPLING_SETTINGS.map(({ flag }) => flag).filter(
        (name) => name !== 'sink' && name !== 'interval' && name !== 'all-fields',
      ),
    ),
  };

  async run(): Promise<void> {
    const { flags } = await this.parse(Fields);
    const fields = await surveyFields(resolveOptions({ ...flags, 'all-fields': flags.all }));
    this.log(flags.json ? fieldsJson(fields) : fieldsText(fields));
  }
}
