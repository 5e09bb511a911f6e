import { uninstallPlugins } from '../../nsys/install.js';
import { locateNsys } from '../../nsys/locate.js';
import { BaseCommand } from '../../terminal/base-command.js';
import { nsysFlag } from '../../terminal/setting-flags.js';

export default class Uninstall extends BaseCommand {
  static override summary = 'Remove both plugins from an nsys';
  static override flags = { nsys: nsysFlag };

  async run(): Promise<void> {
    const { flags } = await this.parse(Uninstall);
    const links = uninstallPlugins(locateNsys(flags.nsys));
    this.log(links.map((link) => `Removed ${link}`).join('\n') || 'The plugins were not registered.');
  }
}
