import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { cachedNsys, cacheFolder } from '../../src/nsys/locations.js';
import { start } from './cli.js';
import { ROOT } from './files.js';
import { needPeer } from './peers.js';

export const NOBODY = 65534;

/** For a `before` hook. */
export const needRoot = (context) => needPeer(context, 'root', process.getuid() === 0);

/** A new folder that every user can enter, removed when the process ends. */
export function publicFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'lanescope-pub-'));
  chmodSync(folder, 0o755);
  process.setMaxListeners(0).on('exit', () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Hard links where the file system allows. */
const copy = (paths, to) => execFileSync('sh', ['-c', 'cp -al "$@" 2>/dev/null || cp -af "$@"', 'sh', ...paths, to]);

/** A copy of nsys, without our plugins, that any user can run. The cache may be private. */
export function publicNsys() {
  const folder = publicFolder();
  copy([join(cacheFolder, 'nsight')], folder);
  const nsys = join(folder, cachedNsys.slice(cacheFolder.length));
  for (const name of ['lanescope', 'h3_sw_counters']) rmSync(join(dirname(nsys), 'plugins', name), { force: true });
  return nsys;
}

/** Likewise a copy of the package, registered with such an nsys. */
export function publicInstall() {
  const root = publicFolder();
  copy(
    ['bin', 'build', 'dist', 'node_modules', 'package.json', 'plugin'].map((name) => join(ROOT, name)),
    root,
  );
  const [lanescope, nsys] = [join(root, 'bin/run.js'), publicNsys()];
  execFileSync(process.execPath, [lanescope, 'nsys', 'install', '--nsys', nsys]);
  return { lanescope, nsys };
}

/** `start`, as a user with no rights but those of `groups`. The result has that user's `home`, where it runs. */
export function startAsNobody(groups, command, env) {
  const home = publicFolder();
  chownSync(home, NOBODY, NOBODY);
  const identity = [
    `--reuid=${NOBODY}`,
    `--regid=${NOBODY}`,
    groups.length > 0 ? `--groups=${groups}` : '--clear-groups',
  ];
  return Object.assign(
    start('setpriv', [...identity, ...command], { cwd: home, env: { HOME: home, TMPDIR: home, ...env } }),
    { home },
  );
}
