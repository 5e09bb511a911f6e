import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { assertNear, assertRefusal, eventually, lanescope } from '../support/cli.js';
import { tempFolder, writeTree } from '../support/files.js';
import { needNsys, profile, readReport, startProfile } from '../support/nsys.js';
import { needRoot, NOBODY, publicFolder, publicInstall, startAsNobody } from '../support/other-user.js';
import { startServe } from '../support/serve.js';
import { collisionsIn } from '../support/simulator.js';

const TRUE_MIB = 10e9 / 2 ** 20;
const CLIENTS = 'lanescope_switch_clients';
const PORT_32 = 'h3_sw_counters,-i,0,-p,32';
const GROUP = 54321;

/** An application that runs until the test lets it end. */
function waitingApplication() {
  const folder = publicFolder();
  return {
    command: ['sh', '-c', `until [ -e ${folder}/end ]; do sleep 0.1; done`],
    end: () => writeTree({ end: '' }, folder),
  };
}

function slopeOf(points) {
  const mean = (of) => points.reduce((sum, point) => sum + of(point), 0) / points.length;
  const [x, y] = [mean(([time]) => time), mean(([, value]) => value)];
  return mean(([time, value]) => (time - x) * (value - y)) / mean(([time]) => (time - x) ** 2);
}

const longestHole = (windows) => Math.max(...windows.slice(1).map(({ start }, index) => start - windows[index].end));

describe('sharing a simulated switch, under the real nsys', () => {
  let runDir, env, nsys, server;
  before(function () {
    nsys = needNsys(this);
  });
  beforeEach(() => (env = { LANESCOPE_RUN_DIR: (runDir = publicFolder()), LANESCOPE_SCENARIO: 'steady' }));
  afterEach(() => server?.stop('SIGKILL'));
  const serve = async (...args) => (server = await startServe(['-s', 'h3p', '-i', '0', ...args], { env }));
  const untilClients = (count) => server.scrapeUntil((scrape) => scrape.value(CLIENTS) === count);

  it('serve and two profiles at different intervals all see the truth, from one sampler', async () => {
    await serve();
    const application = waitingApplication();
    const reports = [2, 50].map((interval) => profile(`${PORT_32},-t,${interval}`, application.command, { env }));
    await untilClients(2);
    // A total is up to a batch old when it is scraped, so take the slope through many scrapes.
    const points = [];
    await server.scrapeUntil((scrape) => {
      points.push([performance.now() / 1000, scrape.value('pcie_switch_port_receive_bytes_total', { port: 32 })]);
      return points.at(-1)[0] > points[0][0] + 10;
    });
    application.end();

    assertNear(slopeOf(points), 10e9, 0.01);
    const groups = (await Promise.all(reports)).map((report) => report.named().Port_32_throughput);
    for (const group of groups) assertNear(group.mean('RX_MBs'), TRUE_MIB, 0.01);
    assert.ok(groups[0].times.length > 8 * groups[1].times.length);
    assert.equal(collisionsIn(runDir), 0);
  });

  it('eight plugins that start together and end one by one each have rows for their whole run', async function () {
    this.timeout(120_000);
    const applications = Array.from({ length: 8 }, waitingApplication);
    const runs = applications.map(({ command }) => startProfile(PORT_32, command, { env }));
    const sockets = () => readdirSync(runDir).filter((name) => name.endsWith('.sock')).length;
    await eventually(() => sockets() === 8, 60);
    for (const [index, application] of applications.entries()) {
      await new Promise((resolve) => setTimeout(resolve, 500));
      application.end();
      assert.equal((await runs[index].finished).status, 0);
    }
    for (const { path } of runs) {
      const report = readReport(path);
      const group = report.named().Port_32_throughput;
      const windows = group.windows('RX_MBs');
      const [{ seconds }] = report.query('SELECT duration / 1e9 AS seconds FROM ANALYSIS_DETAILS');
      assertNear(group.mean('RX_MBs'), TRUE_MIB, 0.01);
      // Eight Nodes share this machine's cores as they start and end, so the bounds are wide.
      assert.ok(windows[0].start < 5 && longestHole(windows) < 2 && windows.at(-1).end > seconds - 2, `${seconds} s`);
    }
    assert.equal(collisionsIn(runDir), 0);
  });

  it('after kill -9 of the owner, a plugin takes over and a new serve attaches to it', async () => {
    await serve();
    const application = waitingApplication();
    const report = profile(PORT_32, application.command, { env });
    const { value } = (await untilClients(1)).all('pcie_switch_observed_seconds_total')[0];
    await server.scrapeUntil((scrape) => scrape.value('pcie_switch_observed_seconds_total') > value + 0.5);
    await server.stop('SIGKILL');
    await serve();
    const scrape = await server.scrapeUntil((each) => each.value('pcie_switch_observed_seconds_total') > 0.5);
    application.end();

    assert.equal(scrape.value(CLIENTS), undefined);
    const { marks, groups } = await report;
    const { start } = marks.find(({ text }) => /stopped sampling/.test(text));
    const windows = groups[0].windows('RX_MBs');
    assert.ok(windows[0].end < start && windows.at(-1).start > start && longestHole(windows) > 0);
    assertNear(groups[0].mean('RX_MBs'), TRUE_MIB, 0.01);
    assert.equal(collisionsIn(runDir), 0);
  });

  it('passes no descriptor of the switch on to an application', async () => {
    const list = ['--', 'sh', '-c', 'ls -l /proc/$$/fd/; sleep 0.5'];
    for (const command of [
      ['profile', '--nsys', nsys],
      ['record', '-o', 'run.arrows'],
    ]) {
      const run = await lanescope([...command, '-s', 'h3p', ...list], { env, cwd: tempFolder() });
      assert.equal(run.status, 0, run.stderr);
      assert.match(run.stdout, / 1 -> /);
      assert.doesNotMatch(run.stdout, /resource0|\.lock/);
    }
  });

  describe('without root', () => {
    let install;
    before(function () {
      needRoot(this);
      install = publicInstall();
    });
    const profileAs = (groups, application) =>
      startAsNobody(
        groups,
        [
          process.execPath,
          install.lanescope,
          'profile',
          '--nsys',
          install.nsys,
          '-s',
          'h3p',
          '-p',
          '32',
          '--sample=none',
          '--cpuctxsw=none',
          '--',
          ...application,
        ],
        env,
      );

    it('a user in the group profiles through a root serve, and waits for the next when it dies', async () => {
      await serve('--group', String(GROUP));
      const application = waitingApplication();
      const run = profileAs([GROUP], application.command);
      for (const isLast of [false, true]) {
        const observed = (await untilClients(1)).value('pcie_switch_observed_seconds_total');
        await server.scrapeUntil((scrape) => scrape.value('pcie_switch_observed_seconds_total') > observed + 0.5);
        if (!isLast) await server.stop('SIGKILL').then(() => serve('--group', String(GROUP)));
      }
      application.end();
      assert.equal((await run.finished).status, 0, run.stderr);
      const { marks, groups } = readReport(join(run.home, 'report1.nsys-rep'));
      const { start } = marks.find(({ text }) => /stopped sampling/.test(text));
      const windows = groups[0].windows('Receive');
      assert.ok(windows[0].end < start && windows.at(-1).start > start);
      assertNear(groups[0].mean('Receive'), 10e9, 0.01);
    });

    it('a user outside the group is refused, and told what to ask for', async () => {
      await serve('--group', String(GROUP));
      assertRefusal(await profileAs([], ['true']).finished, 1, /with group 54321 only.*Ask to be added/);
    });

    it('serve --user drops root in every thread, says what that costs, and can still take over and share', async () => {
      const first = await serve();
      await serve('--user', 'nobody', '--group', String(GROUP));
      await eventually(() => /Running as nobody, with no capabilities\. The cost: .*upstream port/.test(server.stderr));
      const threads = `/proc/${server.child.pid}/task`;
      for (const thread of readdirSync(threads)) {
        const status = readFileSync(join(threads, thread, 'status'), 'utf8');
        assert.match(status, new RegExp(`^Uid:(\\s+${NOBODY}){4}$`, 'm'));
        assert.match(status, /^CapPrm:\s+0+\nCapEff:\s+0+$/m);
      }
      await first.stop();
      await untilClients(0);
      const run = await profileAs([GROUP], ['sleep', '1.5']).finished;
      assert.match(run.stdout, /Port 32 .* (10\.[01]|9\.9\d) GB\/s/);
      assert.equal((await server.stop()).status, 0);
    });

    it('serve --user refuses root and unknown users', async () => {
      const serveAs = (user) => lanescope(['serve', '--listen', '127.0.0.1:0', '--user', user], { env });
      assertRefusal(await serveAs('root'), 2, /would drop nothing/);
      assertRefusal(await serveAs('no-such-user'), 2, /no user "no-such-user"/);
    });
  });
});
