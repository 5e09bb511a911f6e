import assert from 'node:assert/strict';
import { join } from 'node:path';
import { assertRefusal, eventually, lanescope, startLanescope } from '../support/cli.js';
import { writeTree } from '../support/files.js';
import { startReceiver } from '../support/otlp-receiver.js';
import { startServe, WITHOUT_OTEL } from '../support/serve.js';

const SECOND_SWITCH = '5101:01:00.0';
const refused = (args, env) =>
  lanescope(['serve', '--simulate', '-s', 'h3p', ...args], { env: { ...WITHOUT_OTEL, LANESCOPE_LISTEN: '0', ...env } });
const healthOf = async (serve) => (await fetch(new URL('/healthz', serve.url))).status;

describe('lanescope serve', () => {
  let serve;
  afterEach(() => serve?.stop());

  for (const signal of ['SIGTERM', 'SIGINT']) {
    it(`prints one line with its real address, and ends cleanly on ${signal}`, async () => {
      serve = await startServe(['--scenario', 'steady', '-s', 'h3p', '-p', '112', '--listen', '0']);
      assert.equal((await serve.stop(signal)).status, 0);
      assert.match(serve.stderr, /^lanescope: Serving simulated metrics on http:\/\/127\.0\.0\.1:[1-9]\d+\/metrics\n$/);
      assert.equal(serve.stdout, '');
    });
  }

  it('exports its own health, and says that the switch is simulated', async () => {
    serve = await startServe(['--simulate', '-s', 'h3p']);
    const scrape = await serve.scrapeUntil((each) => each.value('lanescope_source_read_seconds_total') > 0);
    for (const name of ['reads', 'missed_ticks', 'dropped_frames', 'dropped_values']) {
      assert.ok(scrape.value(`lanescope_source_${name}_total`, { source: 'h3p' }) >= 0, name);
    }
    assert.ok(Math.abs(scrape.value('lanescope_source_last_success_timestamp_seconds') - Date.now() / 1000) < 30);
    assert.equal(scrape.value('lanescope_sink_failures_total', { sink: 'prometheus' }), 0);
    assert.equal(scrape.value('lanescope_build_info', { node_version: process.versions.node }), 1);
    assert.equal(scrape.value('pcie_switch_info', { simulated: true }), 1);
    assert.match(scrape.text, /# HELP pcie_switch_port_receive_bytes_total Simulated\. .*estimate/);
    assert.match(await (await fetch(new URL('/', serve.url))).text(), /simulated/);
  });

  it('shows a port that is full for 20 ms in every 200 as saturated, though its mean is 10%', async () => {
    serve = await startServe(['--scenario', 'bursts', '-s', 'h3p', '-t', '10']);
    const of = (scrape, end, more) =>
      scrape.value(`pcie_switch_port_utilization_ratio_${end}`, { port: 0, direction: 'receive', ...more });
    const scrape = await serve.scrapeUntil((each) => of(each, 'count') >= 300);
    const mean = of(scrape, 'sum') / of(scrape, 'count');
    const saturated = 1 - of(scrape, 'bucket', { le: '0.9' }) / of(scrape, 'count');
    assert.ok(mean > 0.07 && mean < 0.13, `mean ${mean}`);
    // One or two whole windows fit into each burst; a late tick spoils some.
    assert.ok(saturated > 0.02 && saturated < 0.13, `saturated share ${saturated}`);
  });

  it("goes on when a switch's driver hangs: its values go, it reads as down, and the log says so", async () => {
    serve = await startServe(['--scenario', 'hung', '-s', 'h3p']);
    const scrape = await serve.scrapeUntil(
      (each) => each.value('lanescope_source_up', { device: SECOND_SWITCH }) === 0,
    );
    const left = scrape.lines.filter(({ labels }) => labels.switch === SECOND_SWITCH).map(({ name }) => name);
    assert.deepEqual(
      left.filter((name) => !/^lanescope_|_info$|utilization_ratio_/.test(name)),
      [],
    );
    assert.ok(scrape.value('pcie_switch_temperature_celsius', { switch: '5100:01:00.0' }) > 0);
    assert.equal(await healthOf(serve), 200);
    assert.equal((await serve.stop()).status, 0);
    assert.match(serve.stderr, /5101:01:00.0 is lost/);
  });

  it('fails /healthz when its only switch has hung', async () => {
    serve = await startServe(['--scenario', 'hung', '-s', 'h3p', '-i', '1']);
    await serve.scrapeUntil((each) => each.value('lanescope_source_up') === 0);
    assert.equal(await healthOf(serve), 503);
  });

  it('never lets a counter fall, also across the loss of its switch', async () => {
    serve = await startServe(['--scenario', 'lost', '-s', 'h3p', '-i', '1']);
    const totals = [];
    await serve.scrapeUntil((scrape) => {
      totals.push(...scrape.all('pcie_switch_port_receive_bytes_total', { port: 32 }).map(({ value }) => value));
      return /is back/.test(serve.stderr) && totals.at(-1) > 15e9;
    });
    assert.deepEqual(
      totals,
      totals.toSorted((a, b) => a - b),
    );
  });

  it('takes its address from --sink, and its token file from the environment', async () => {
    const env = { LANESCOPE_LISTEN: 'off', LANESCOPE_BEARER_TOKEN_FILE: join(writeTree({ token: 'abc\n' }), 'token') };
    serve = await startServe(['--simulate', '-s', 'h3p', '--sink', 'Prometheus=127.0.0.1:0'], { env });
    assert.equal((await fetch(serve.url)).status, 401);
    assert.equal((await fetch(serve.url, { headers: { authorization: 'Bearer abc' } })).status, 200);
  });

  it('only sends with --listen off', async () => {
    const receiver = await startReceiver();
    serve = startLanescope(['serve', '--simulate', '-s', 'h3p', '--listen', 'OFF', '--otlp', receiver.url], {
      env: WITHOUT_OTEL,
    });
    const { all } = await eventually(() => receiver.exports[0]);
    await serve.stop();
    receiver.close();
    assert.deepEqual(
      all('lanescope.sink.failures').map(({ attributes }) => attributes.sink),
      ['otlp', 'log'],
    );
  });

  it('refuses a port that is in use', async () => {
    const other = await startReceiver();
    const run = await refused(['--listen', `127.0.0.1:${other.port}`]);
    other.close();
    assertRefusal(run, 1, new RegExp(`Cannot listen on 127.0.0.1:${other.port}: the port is in use`));
  });

  for (const [args, status, message] of [
    [['--listen', 'localhost'], 2, /Cannot listen on "localhost". Give HOST:PORT/],
    [['--port', '9400'], 2, /--port chooses switch ports. For TCP port 9400, use --listen 9400/],
    [['--listen', 'off'], 2, /nothing gets the samples/],
    [['--otlp', 'collector'], 2, /"collector" is not a URL/],
    [['--tls-cert', import.meta.filename, '--tls-key', import.meta.filename], 1, /must hold a PEM certificate/],
  ]) {
    it(`refuses in one line: ${message.source}`, async () => assertRefusal(await refused(args), status, message));
  }
});
