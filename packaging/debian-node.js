// Debian 13's Node, for a package that cannot have the Node that builds it, as when that is for another machine.

import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Failure } from '../dist/src/support/errors.js';
import { downloadFromDebian } from '../scripts/peers.js';
import { copy, run } from './tools.js';

/** Debian's Node reads some of its own modules from the first folder. start-node opens the second. Both are as long. */
const SYSTEM_MODULES = '/usr/share/nodejs/';
const CARRIED_MODULES = '/proc/self/fd/199/';

/** Unpacks Node and all that it depends on into `folder`. Returns a notice for each Debian package. */
export function unpackDebianNode(arch, folder) {
  const packages = downloadFromDebian('trixie', arch.debian, 'nodejs', folder);
  if (packages.length === 0) {
    throw new Failure(
      `Cannot get Debian's Node. Unpack the Node project's own for ${arch.name}, and pass --node FOLDER.`,
    );
  }
  for (const path of packages) run('dpkg-deb', ['--extract', path, folder]);
  return packages.map((path) => {
    const [name, version] = run('dpkg-deb', ['--show', path]).trim().split('\t');
    return {
      name,
      version,
      origin: 'Debian 13',
      texts: [join(folder, 'usr/share/doc', name, 'copyright')].filter(existsSync),
    };
  });
}

/** Makes the libnode in `runtime` read its modules from the package. */
export function carryModules(unpacked, runtime) {
  const path = join(
    runtime,
    'lib',
    readdirSync(join(runtime, 'lib')).find((name) => name.startsWith('libnode.')),
  );
  const bytes = readFileSync(path);
  mkdirSync(join(runtime, 'builtins'));
  for (let at = 0; (at = bytes.indexOf(`\0${SYSTEM_MODULES}`, at) + 1) > 0;) {
    const module = bytes.toString('latin1', at + SYSTEM_MODULES.length, bytes.indexOf(0, at));
    copy(join(unpacked, SYSTEM_MODULES, module), join(runtime, 'builtins', module));
    bytes.write(CARRIED_MODULES, at, 'latin1');
  }
  writeFileSync(path, bytes);
}
