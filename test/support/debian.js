import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cacheFolder, onPath } from '../../src/nsys/locations.js';
import { tempFolder } from './files.js';

const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';
const run = (program, args, cwd) =>
  execFileSync(program, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 2] });

/** The address of Debian's archive in this machine's own sources. */
function mirror() {
  const sources = run('apt-get', ['indextargets', '--no-release-info', '--format', '$(REPO_URI)']).split('\n');
  return sources.find((uri) => /\/debian\/?$/.test(uri));
}

function unpack(suite, name, folder) {
  const work = tempFolder();
  for (const each of ['lists/partial', 'cache']) mkdirSync(join(work, each), { recursive: true });
  writeFileSync(join(work, 'sources.list'), `deb [signed-by=${KEYRING}] ${mirror()} ${suite} main\n`);
  const apart = [
    `Dir::Etc::sourcelist=${work}/sources.list`,
    'Dir::Etc::sourceparts=-',
    `Dir::State::lists=${work}/lists`,
    `Dir::Cache=${work}/cache`,
    'APT::Sandbox::User=root',
  ].flatMap((option) => ['-o', option]);
  run('apt-get', [...apart, '-qq', 'update']);
  run('apt-get', [...apart, '-qq', 'download', name], work);

  mkdirSync(cacheFolder, { recursive: true });
  const unfinished = mkdtempSync(`${folder}-`);
  try {
    run('dpkg', [
      '-x',
      join(
        work,
        readdirSync(work).find((file) => file.endsWith('.deb')),
      ),
      unfinished,
    ]);
    if (!existsSync(folder)) renameSync(unfinished, folder);
  } finally {
    rmSync(unfinished, { recursive: true, force: true });
  }
}

/**
 * The path of a program from a Debian package, unless it could not be had.
 * The package is unpacked into the cache, not installed: installing would start a service on every interface.
 */
export function fromDebian(suite, name, program = name) {
  const folder = join(cacheFolder, `${name}-${suite}`);
  if (!existsSync(folder) && existsSync(KEYRING) && onPath('apt-get').length > 0) {
    console.error(`Fetching ${name} from Debian ${suite} into ${cacheFolder}`);
    try {
      unpack(suite, name, folder);
    } catch (error) {
      console.error(error.message);
    }
  }
  const path = join(folder, 'usr/bin', program);
  return existsSync(path) ? path : undefined;
}
