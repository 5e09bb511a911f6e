import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pluginsOffered } from '../../dist/src/nsys/install.js';
import { assertNear, assertRefusal, lanescope, start } from '../support/cli.js';
import { ROOT, tempFolder, writeTree } from '../support/files.js';
import { needNsys, privateNsys, readReport } from '../support/nsys.js';

/** A stand-in for a libh3ppci.so with these functions, which all succeed and find no switch. */
function libraryWith(functions, ...linkerFlags) {
  const body = (name) =>
    (name.includes('version') ? 'const char* N() { return "1"; }' : 'int N() { return 0; }').replace('N', name);
  const folder = writeTree({ 'lib.c': functions.map(body).join('\n') });
  execFileSync('cc', ['-shared', '-fPIC', 'lib.c', '-o', 'lib.so', ...linkerFlags], { cwd: folder });
  return join(folder, 'lib.so');
}

const ALL_FUNCTIONS = [
  'h3ppci_get_version',
  ...'GetDeviceCount GetDevice GetDeviceProperties InitDevice GetPortCount GetPortInfo GetAttachedDevice GetPortErrorCounters PerfStart PerfStop PerfGet PerfGetTlpCount GetTemperature'
    .split(' ')
    .map((name) => `h3ppci${name}`),
];

/** A copy of the package that lacks one built file. */
function packageWithout(built) {
  const folder = tempFolder();
  for (const name of ['bin', 'dist', 'package.json']) cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  mkdirSync(join(folder, 'build/Release'), { recursive: true });
  for (const name of readdirSync(join(ROOT, 'build/Release'))) {
    if (name !== built) symlinkSync(join(ROOT, 'build/Release', name), join(folder, 'build/Release', name));
  }
  return join(folder, 'bin/run.js');
}

describe('lanescope profile', () => {
  let nsys, cwd;
  before(function () {
    nsys = needNsys(this);
  });
  beforeEach(() => (cwd = tempFolder()));
  const profile = (...args) => lanescope(['profile', '--nsys', nsys, ...args], { cwd });

  it("writes a report, shows the plugin's messages and a summary, and passes on the application's status", async () => {
    const args = [
      '--scenario',
      'errors',
      '-s',
      'h3p',
      '-p',
      '16',
      '32',
      '-o',
      'my run é',
      '--sample=none',
      '--cpuctxsw',
      'none',
    ];
    const run = await profile(...args, '--', 'sh', '-c', 'sleep 2.5; exit 7');
    assert.equal(run.status, 7);
    assert.match(run.stderr, /Port 16.*link changed from Gen5 x16 to Gen3 x8/);
    assert.match(
      run.stdout,
      /Simulated switch 0 .* observed \d+% of the time\n {2}Port 16 .* 754\n {2}Port 32 .* (10\.[01]|9\.9\d) GB\/s/,
    );
    assert.ok(run.stdout.includes(`Report: ${join(cwd, 'my run é.nsys-rep')}`));
    const report = readReport(join(cwd, 'my run é.nsys-rep'));
    assertNear(report.groups.filter(({ rows }) => 'Receive' in rows)[1].mean('Receive'), 10e9, 0.01);
  });

  it('leaves a sink the extra certificates that it may need', async () => {
    const env = { NODE_EXTRA_CA_CERTS: join(cwd, 'ca.pem') };
    const sink = 'export default ({ log }) => (log(`trusting ${process.env.NODE_EXTRA_CA_CERTS}`), { write() {} });';
    writeTree({ 'ca.pem': '', 'sink.mjs': sink }, cwd);
    const args = ['profile', '--nsys', nsys, '--simulate', '-s', 'h3p', '--sink', './sink.mjs', '--', 'sleep', '1.5'];
    assert.match((await lanescope(args, { cwd, env })).stderr, /trusting .*ca\.pem/);
  });

  it('registers the plugin with an nsys that lacks it', async () => {
    nsys = privateNsys();
    const run = await profile('--simulate', '-s', 'h3p', '--', 'sleep', '1');
    assert.equal(run.status, 0, run.stderr);
    assert.ok(readReport(join(cwd, 'report1.nsys-rep')).groups.length > 0);
  });

  describe('refuses before the application starts', () => {
    async function assertRefused(args, status, message) {
      assertRefusal(await profile(...args, '--', 'touch', 'ran'), status, message);
      assert.ok(!existsSync(join(cwd, 'ran')));
    }

    for (const [args, status, message] of [
      ['--simulate -m speed', 2, /Unknown module "speed"\. Choose from: throughput, error/],
      ['--simulate -i 9', 2, /Unknown device 9\. The switches are: 0 \(5100:01:00.0\), 1/],
      ['--simulate -p 0,7', 2, /Unknown port 7\. The ports are: 0, 16/],
      ['--simulate -t 0', 2, /--interval 0 is out of range/],
      ['--simulate -t abc', 2, /"abc" is not a time/],
      ['--simulate -s net -m temperature', 2, /No field of net is in module temperature/],
      ['--h3p-library /no/such.so', 1, /There is no \/no\/such.so\. Get it from/],
      ['--simulate -o nowhere/r', 1, /no folder for/],
      ['-x', 2, /-x/],
    ]) {
      it(args, () => assertRefused(args.split(' '), status, message));
    }

    it('a report that exists', () => {
      writeTree({ 'r.nsys-rep': '' }, cwd);
      return assertRefused(['--simulate', '-o', 'r'], 1, /exists.*--force/);
    });

    it('a library that is too old', () =>
      assertRefused(['--h3p-library', libraryWith(ALL_FUNCTIONS.slice(1, -2))], 1, /too old.*1\.0\.504/));

    it('another library', () => assertRefused(['--h3p-library', libraryWith(['other'])], 1, /is not libh3ppci/));

    it('a library that needs a newer glibc', () => {
      const folder = writeTree({
        map: 'GLIBC_9.99 { future; };',
        'use.c': 'int future(); int use() { return future(); }',
      });
      const futureLibc = libraryWith(['future'], '-Wl,-soname,libm.so.6', `-Wl,--version-script=${folder}/map`);
      const library = libraryWith(ALL_FUNCTIONS, join(folder, 'use.c'), futureLibc);
      return assertRefused(['--h3p-library', library], 1, /needs GLIBC_9\.99, which is newer/);
    });

    it('a switch that is there but hidden from a user who is not root', async () => {
      const device = 'bus/pci/devices/0000:10:00.0';
      const sysfs = writeTree({
        [`${device}/vendor`]: '0x1000\n',
        [`${device}/device`]: '0xc040\n',
        [`${device}/config`]: Buffer.alloc(64),
      });
      const args = ['--h3p-library', libraryWith(ALL_FUNCTIONS), '--sysfs', sysfs];
      await assertRefused(args, 1, /switch at 0000:10:00.0 needs root/);
      rmSync(join(sysfs, device), { recursive: true });
      await assertRefused(args, 1, /No H3P switch found/);
    });

    it('no nsys', async () => {
      assertRefusal(
        await lanescope(['profile', '--nsys', '/no/nsys', '--', 'true']),
        1,
        /no nsys program at \/no\/nsys/,
      );
    });

    it('no application, or one that does not exist', async () => {
      assertRefusal(await profile('--simulate'), 2, /Name the application/);
      assertRefusal(await profile('--simulate', '--', './absent'), 1, /Cannot run ".\/absent"/);
    });

    for (const [built, message] of [
      ['timeline.node', /built without NVTX headers.*npm rebuild/],
      ['sampler.node', /native addon is not built.*npm rebuild/],
    ]) {
      it(`a build without ${built}`, async () => {
        const args = [packageWithout(built), 'profile', '--nsys', nsys, '--simulate', '--', 'true'];
        assertRefusal(await start(process.execPath, args, { cwd }).finished, 1, message);
      });
    }
  });
});

describe('lanescope nsys', () => {
  let nsys, plugins;
  beforeEach(function () {
    needNsys(this);
    nsys = privateNsys();
    plugins = join(dirname(nsys), 'plugins');
  });
  const run = (verb) => lanescope(['nsys', verb, '--nsys', nsys]);

  it('installs both plugins, again, and over the link of a removed copy, then uninstalls them', async () => {
    symlinkSync('/removed/lanescope/plugin/lanescope', join(plugins, 'lanescope'));
    for (const verb of ['install', 'install']) assert.equal((await run(verb)).status, 0);
    assert.deepEqual(pluginsOffered(nsys), ['h3_sw_counters', 'lanescope']);
    assert.equal((await run('uninstall')).status, 0);
    assert.deepEqual(readdirSync(plugins), ['network_interface']);
  });

  it("finds the real nsys behind a wrapper script, such as the CUDA toolkit's", async () => {
    const wrapper = join(writeTree({ nsys: `#!/bin/sh\n"${nsys}" "$@"\n` }), 'nsys');
    chmodSync(wrapper, 0o755);
    assert.equal((await lanescope(['nsys', 'install', '--nsys', wrapper])).status, 0);
    assert.deepEqual(pluginsOffered(wrapper), ['h3_sw_counters', 'lanescope']);
  });

  it("leaves the vendor's own plugin alone", async () => {
    writeTree({ 'h3p/nsys-plugin.yaml': 'PluginName: h3_sw_counters\r\nExecutablePath: x\r\n' }, plugins);
    assertRefusal(await run('install'), 1, /Another plugin named h3_sw_counters is in .*h3p\. Move/);
    await run('uninstall');
    assert.deepEqual(readdirSync(plugins), ['h3p', 'network_interface']);
  });

  it('prints a folder of plugin folders', async () => {
    const folder = (await lanescope(['nsys', 'path'])).stdout.trim();
    for (const name of ['h3_sw_counters', 'lanescope']) assert.ok(existsSync(join(folder, name, 'nsys-plugin.yaml')));
  });
});
