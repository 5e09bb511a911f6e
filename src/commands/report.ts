import { Flags } from '@oclif/core';
import { BaseCommand } from '../terminal/base-command.js';
import { besideInput, convertRecording } from '../terminal/convert-recording.js';
import { recordingArgument, selectionFlags } from '../terminal/recording-flags.js';
import report from '../tools/report/report.js';

export default class Report extends BaseCommand {
  static override summary = 'Make a web page of a recording';
  static override description =
    "One HTML file that works offline: the answer, a picture of the fabric, the application's ranges, and charts of any port that zoom together. The view is kept in the page's address, so it can be passed on.";
  static override examples = [
    'lanescope report run.arrows',
    'lanescope report run.arrows --from 30s --to 45s -p 0,16 -o incident.html',
  ];
  static override args = recordingArgument;
  static override flags = {
    output: Flags.string({
      char: 'o',
      summary: "The page to write, or - for standard output. Default: the recording's name with .html",
      helpValue: 'PAGE',
    }),
    force: Flags.boolean({ summary: 'Overwrite the page if it exists' }),
    ...selectionFlags,
  };

  async run(): Promise<void> {
    const { args, flags } = await this.parse(Report);
    const output = flags.output ?? besideInput(args.file, '.html');
    await convertRecording({ input: args.file, output, flags, keepsHealth: true }, report);
  }
}
