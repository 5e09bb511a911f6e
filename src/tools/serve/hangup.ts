import { reloadAll } from '../../support/reloaded.js';
import { warn } from '../../support/text.js';

/** From this call on, SIGHUP reloads the files that settings name, and does not end the process. */
export function reloadOnHangup(): void {
  // The signal also comes when a terminal closes, and from then on writing to it fails.
  process.stderr.on('error', () => undefined);
  process.on('SIGHUP', () => {
    if (reloadAll() === 0) warn('There are no files to reload. Flags and variables need a restart.', 'info');
  });
}
