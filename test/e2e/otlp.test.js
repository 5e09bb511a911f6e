import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { onPath } from '../../src/nsys/locations.js';
import { fromCondaForge } from '../../scripts/peers.js';
import { assertNear, eventually, start } from '../support/cli.js';
import { fromDebian } from '../support/debian.js';
import { tempFolder, writeTree } from '../support/files.js';
import { needNsys, readReport, startProfile } from '../support/nsys.js';
import { needPeer } from '../support/peers.js';
import { freePort, scrape, startServe, WITHOUT_OTEL } from '../support/serve.js';
import { AWKWARD_NAME, smallSysfs } from '../support/small-sysfs.js';

const OFTEN = { OTEL_METRIC_EXPORT_INTERVAL: '400' };

describe('OTLP into a real VictoriaMetrics', function () {
  this.timeout(120_000);
  let victoria, origin;

  /** The stored series, as `{ metric, values, timestamps }`, once `isComplete` is content with them. */
  function stored(selector, isComplete = (series) => series.length > 0) {
    return eventually(async () => {
      await fetch(`${origin}/internal/force_flush`);
      const text = await (
        await fetch(`${origin}/api/v1/export?${new URLSearchParams({ 'match[]': selector })}`)
      ).text();
      const series = text
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line));
      return isComplete(series) && series;
    });
  }

  before(async function () {
    this.timeout(600_000);
    const program = needPeer(this, 'VictoriaMetrics', fromDebian('trixie', 'victoria-metrics'));
    const address = `127.0.0.1:${await freePort()}`;
    const flags = ['-opentelemetry.usePrometheusNaming', '-memory.allowedBytes=256MB'];
    victoria = start(program, [`-httpListenAddr=${address}`, `-storageDataPath=${tempFolder()}`, ...flags]);
    origin = `http://${address}`;
    await eventually(async () => (await fetch(`${origin}/health`)).ok);
  });
  after(() => victoria?.stop('SIGKILL'));

  it('returns the names, labels and values that /metrics had', async () => {
    const sources = ['--scenario', 'steady', '-p', '32', '-i', '0', '--sysfs', smallSysfs(), '--interface', 'all'];
    const serve = await startServe([...sources, '-s', 'h3p,net,pcie', '--otlp', `${origin}/opentelemetry/v1/metrics`], {
      env: { OTEL_METRIC_EXPORT_INTERVAL: '1', OTEL_SERVICE_NAME: 'same' },
    });
    // Each batch is exported unless the last export is still under way, so one of several scrapes has its twin.
    const scrapes = new Map();
    await serve.scrapeUntil((each) => {
      const observed = each.value('pcie_switch_observed_seconds_total');
      return observed > 1.5 && scrapes.set(each.value('pcie_switch_port_receive_bytes_total'), each).size > 5;
    });
    await serve.stop();

    const isTwin = ({ values }) => values.some((value) => scrapes.has(value));
    const [bytes] = await stored('pcie_switch_port_receive_bytes_total{service_name="same"}', (all) =>
      all.some(isTwin),
    );
    const at = bytes.values.findIndex((value) => scrapes.has(value));
    const expected = scrapes.get(bytes.values[at]);
    const lines = expected.lines.filter(({ name }) => /^(pcie|net)_/.test(name) && !name.includes('temperature'));
    assert.ok(lines.length > 40);
    await stored('{service_name="same"}', (all) => {
      for (const { name, labels, value } of lines) {
        const isSame = ({ metric }) =>
          metric.__name__ === name &&
          Object.entries(labels).every(([key, is]) => metric[key] === is.replace(/^1\.0$/, '1'));
        const { values, timestamps } = all.find(isSame) ?? assert.fail(`no ${name} ${JSON.stringify(labels)}`);
        const index = timestamps.indexOf(bytes.timestamps[at]);
        // VictoriaMetrics keeps 12 digits.
        assertNear(values.at(index), value, 1e-11, name);
      }
      assert.equal(
        all.find(({ metric }) => metric.__name__ === 'net_receive_bytes_total').metric.interface,
        AWKWARD_NAME,
      );
      const chip = all.find(({ metric }) => metric.__name__ === 'hw_temperature_celsius');
      return chip.values.includes(expected.value('pcie_switch_temperature_celsius'));
    });
  });

  it('agrees with nsys and /metrics on the bytes of one plugin run, within 1%', async function () {
    needNsys(this);
    const address = `127.0.0.1:${await freePort()}`;
    const sinks = `--sink,prometheus=${address},--sink,otlp=${origin}/opentelemetry/v1/metrics`;
    const done = join(writeTree({}), 'done');
    const application = ['sh', '-c', `until [ -e ${done} ]; do sleep 0.05; done`];
    const env = { ...WITHOUT_OTEL, ...OFTEN, OTEL_SERVICE_NAME: 'plugin' };
    const run = startProfile(`h3_sw_counters,--scenario,steady,-i,0,-p,32,-t,20,${sinks}`, application, { env });

    const scraped = await eventually(async () => {
      const each = await scrape(`http://${address}/metrics`);
      // 25 s, since the totals include up to 0.2 s from before the profile began.
      return each.value('pcie_switch_port_receive_bytes_total') > 250e9 && each;
    }, 60).finally(() => writeTree({ [done]: '' }, '/'));
    assert.equal((await run.finished).status, 0);

    const port = readReport(run.path).named().Port_32_throughput;
    const [sent] = await stored('pcie_switch_port_receive_bytes_total{service_name="plugin"}', ([series]) => {
      assertNear(Math.max(...series.values), port.area('RX_MBs') * 2 ** 20, 0.01, 'the last OTLP total');
      return true;
    });
    // /metrics is gone when the run ends, so its total is compared as of the window that it had come to.
    const windows = port.windows('RX_MBs').slice(0, scraped.value('pcie_switch_port_utilization_ratio_count'));
    const drawn = windows.reduce((sum, { start, end, value }) => sum + value * (end - start) * 2 ** 20, 0);
    assertNear(scraped.value('pcie_switch_port_receive_bytes_total'), drawn, 0.01, 'the scraped total');
    assert.equal(sent.metric.lanescope_simulated, 'true');
  });
});

describe("OTLP into the Collector's own receiver, in otel-tui", () => {
  const socket = join(tempFolder(), 'tmux');
  const tmux = (...args) => execFileSync('tmux', ['-S', socket, ...args], { encoding: 'utf8' });
  let ports;

  before(async function () {
    this.timeout(600_000);
    needPeer(this, 'tmux', onPath('tmux')[0]);
    const program = needPeer(this, 'otel-tui', fromCondaForge('otel-tui', ['otel-tui=0.7.1'], 'bin/otel-tui'));
    ports = { grpc: await freePort(), http: await freePort() };
    const flags = `--host 127.0.0.1 --grpc ${ports.grpc} --http ${ports.http} --disable-internal-metrics`;
    tmux('new', '-d', '-x', '250', '-y', '300', `exec '${program}' ${flags}`);
    await eventually(() => fetch(`http://127.0.0.1:${ports.http}/`));
    await eventually(() => /Traces/.test(tmux('capture-pane', '-p')));
    tmux('send-keys', 'Tab');
  });
  // It ignores the hang-up of its terminal. With its only pane gone, tmux ends too.
  after(() => ports && process.kill(Number(tmux('display', '-p', '#{pane_pid}')), 'SIGKILL'));

  for (const scheme of ['grpc', 'http']) {
    it(`shows sums, gauges and histograms that came by ${scheme}`, async () => {
      const otlp = `${scheme}://127.0.0.1:${ports[scheme]}`;
      const serve = await startServe(['--simulate', '-s', 'h3p', '--otlp', otlp], {
        env: { OTEL_SERVICE_NAME: `by-${scheme}` },
      });
      await serve.scrapeUntil((each) => each.value('pcie_switch_observed_seconds_total') > 1.2);
      await serve.stop();
      assert.doesNotMatch(serve.stderr, /Cannot send/);
      await eventually(() => {
        const screen = tmux('capture-pane', '-p');
        for (const row of [
          'pcie.switch.port.receive +Sum +10',
          'hw.temperature +Gauge +2',
          'utilization.ratio +Histogram +20',
        ]) {
          assert.match(screen, new RegExp(`by-${scheme} +\\S*${row}\\b`));
        }
        return true;
      });
    });
  }
});
