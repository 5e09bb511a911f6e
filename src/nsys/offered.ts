import { spawnSync } from 'node:child_process';
import { PLUGINS, type PluginName } from './install.js';

/** Which of our plugins' names this nsys lists. */
export function pluginsOffered(nsys: string, env = process.env): PluginName[] {
  const { output } = spawnSync(nsys, ['profile', '--enable=help'], { env, encoding: 'utf8', timeout: 20_000 });
  const listing = (output as typeof output | null)?.join('\n') ?? '';
  return PLUGINS.filter((name) => new RegExp(`^\\s*${name}\\b`, 'm').test(listing));
}
