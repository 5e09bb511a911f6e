import { pluginSearchFolder } from '../../nsys/install.js';
import { BaseCommand } from '../../terminal/base-command.js';

export default class Path extends BaseCommand {
  static override summary = 'Print the folder for NSYS_PLUGIN_SEARCH_DIRS';
  static override description = 'Nsight Systems 2026.2.1 and later find the plugins there, with nothing installed.';
  static override examples = ['export NSYS_PLUGIN_SEARCH_DIRS=$(lanescope nsys path)'];

  async run(): Promise<void> {
    await this.parse(Path);
    this.log(pluginSearchFolder());
  }
}
