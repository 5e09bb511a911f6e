// `npm run test:install`: installs the committed state as users would, outside the checkout. It takes some minutes.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fetchNsys, fromCondaForge } from '../../scripts/peers.js';
import { assertRefusal, start } from '../support/cli.js';
import { ROOT, tempFolder, writeTree } from '../support/files.js';
import { needNsys, privateNsys } from '../support/nsys.js';
import { needRoot, publicFolder, publicNsys, startAsNobody } from '../support/other-user.js';
import { needPeer } from '../support/peers.js';
import { assertCounters, succeed } from './support.js';

/** Without what `npm run` adds, which would point a nested npm at this checkout. */
const plain = (env) => ({
  ...Object.fromEntries(
    Object.keys(process.env).flatMap((name) =>
      /^npm_(package|lifecycle|config_(local_)?prefix)/i.test(name) ? [[name, undefined]] : [],
    ),
  ),
  PATH: process.env.PATH.split(':')
    .filter((folder) => !folder.includes('node_modules'))
    .join(':'),
  NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS,
  NSYS: fetchNsys(),
  ...env,
});

const npm = (args, cwd, env) => succeed(start('npm', [...args, '--prefer-offline'], { cwd, env: plain(env) }));
const PROFILE = ['profile', '--simulate', '--', 'sleep', '1'];

async function assertProfiles(lanescope, env) {
  const cwd = tempFolder();
  await succeed(start(lanescope, PROFILE, { cwd, env: plain({ NSYS: privateNsys(), ...env }) }));
  assertCounters(cwd);
}

async function installGlobally(tarball, { prefix = tempFolder(), env, flags = [] } = {}) {
  await npm(['install', '--global', '--prefix', prefix, ...flags, tarball], tempFolder(), env);
  return join(prefix, 'bin/lanescope');
}

describe('installing', function () {
  this.timeout(900_000);
  let clone, tarball;

  /** Runs `check` with the clone moved away, so that nothing installed can lean on it. */
  async function withoutClone(check) {
    renameSync(clone, `${clone}-moved`);
    try {
      await check();
    } finally {
      renameSync(`${clone}-moved`, clone);
    }
  }

  before(async function () {
    needNsys(this);
    clone = join(tempFolder(), 'lanescope');
    execFileSync('git', ['clone', '--quiet', ROOT, clone], { stdio: 'ignore' });
    const folder = tempFolder();
    await npm(['pack', `git+file://${clone}`], folder);
    tarball = join(folder, readdirSync(folder)[0]);
  });

  for (const from of ['the tarball', 'a git URL']) {
    it(`into a project, from ${from}`, async () => {
      const project = writeTree({
        'package.json': '{"type": "module"}',
        'use.js': `import { openSession } from 'lanescope'; import { range } from 'lanescope/nvtx';
          console.log(typeof openSession, range('sum', () => 1 + 1));`,
      });
      await npm(['install', from === 'a git URL' ? `git+file://${clone}` : tarball], project);
      await withoutClone(async () => {
        await assertProfiles(join(project, 'node_modules/.bin/lanescope'));
        assert.equal(await succeed(start(process.execPath, ['use.js'], { cwd: project })), 'function 2\n');
      });
    });
  }

  it('globally, under a prefix with a space, for root and for a user who is not', async function () {
    const prefix = join(publicFolder(), 'my tools');
    mkdirSync(prefix);
    const lanescope = await installGlobally(tarball, { prefix });
    await withoutClone(async () => {
      await assertProfiles(lanescope);
      assert.match(
        await succeed(
          start(lanescope, ['autocomplete', 'script', 'bash'], {
            env: { HOME: tempFolder(), XDG_CACHE_HOME: undefined },
          }),
        ),
        /bash_setup/,
      );
      needRoot(this);
      const env = plain({ NSYS: publicNsys(), LANESCOPE_RUN_DIR: undefined });
      assertRefusal(
        await startAsNobody([], [lanescope, ...PROFILE], env).finished,
        1,
        /lanescope nsys install" with sudo/,
      );
      await succeed(start(lanescope, ['nsys', 'install'], { env }));
      const run = startAsNobody([], [lanescope, ...PROFILE], env);
      await succeed(run);
      assertCounters(run.home);
    });
  });

  it('without NVTX headers: all else works, and the rebuild that it names brings the timeline', async () => {
    const lanescope = await installGlobally(tarball, { env: { NVTX_PATH: tempFolder() } });
    assert.match(await succeed(start(lanescope, ['watch', '--simulate', '--count', '1'])), /Port 16/);
    const refused = await start(lanescope, PROFILE, { env: plain() }).finished;
    assertRefusal(refused, 1, /built without NVTX headers/);
    await succeed(start('sh', ['-c', /then run: (.*)/.exec(refused.stderr)[1]], { cwd: tempFolder(), env: plain() }));
    await assertProfiles(lanescope);
  });

  it('with the newest Node of conda-forge', async function () {
    const node = needPeer(this, 'the newest Node', fromCondaForge('node-newest', ['nodejs'], 'bin/node'));
    const prefix = dirname(dirname(node));
    assert.ok(existsSync(join(prefix, 'include/node')));
    const env = { PATH: `${dirname(node)}:${plain().PATH}`, npm_config_nodedir: prefix };
    await assertProfiles(await installGlobally(tarball, { env, flags: [`--allow-scripts=${tarball}`] }), env);
    console.log(`      that is Node ${execFileSync(node, ['--version'])}`.trimEnd());
  });
});
