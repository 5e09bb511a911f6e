import { Flags } from '@oclif/core';
import { BaseCommand } from '../terminal/base-command.js';
import { besideInput, convertRecording } from '../terminal/convert-recording.js';
import { recordingArgument, selectionFlags } from '../terminal/recording-flags.js';
import { chooseFormat, FORMAT_NAMES } from '../tools/export/formats.js';

export default class Export extends BaseCommand {
  static override summary = 'Write a recording as CSV, Parquet or a Perfetto trace';
  static override description = 'CSV and Parquet have a row for each measured value.';
  static override examples = [
    'lanescope export run.arrows -o run.parquet',
    'lanescope export run.arrows --format perfetto --from 30s --to 45s',
    'lanescope export run.arrows --format csv -s h3p -m error -p 16 -o -',
  ];
  static override args = recordingArgument;
  static override flags = {
    format: Flags.string({ summary: `${FORMAT_NAMES.join(', ')}. Default: by the ending of -o`, helpValue: 'NAME' }),
    output: Flags.string({
      char: 'o',
      summary: "The file to write, or - for standard output. Default: the recording's name with another ending",
      helpValue: 'OUT',
    }),
    force: Flags.boolean({ summary: 'Overwrite the output if it exists' }),
    ...selectionFlags,
  };

  async run(): Promise<void> {
    const { args, flags } = await this.parse(Export);
    const { extension, load } = chooseFormat(flags.format, flags.output);
    const output = flags.output ?? besideInput(args.file, extension);
    await convertRecording({ input: args.file, output, flags, keepsHealth: false }, (await load()).default);
  }
}
