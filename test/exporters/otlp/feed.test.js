import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { copyFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { makeCertificate } from '../../support/certificate.js';
import { assertNear, eventually, lanescope } from '../../support/cli.js';
import { tempFolder } from '../../support/files.js';
import { encode, startReceiver } from '../../support/otlp-receiver.js';
import { freePort, startServe, WITHOUT_OTEL } from '../../support/serve.js';

const PORT = ['--scenario', 'steady', '-s', 'h3p', '-i', '0', '-p', '112'];
const OFTEN = { OTEL_METRIC_EXPORT_INTERVAL: '200' };
const BYTES = 'pcie.switch.port.receive';

describe('the OTLP feed', () => {
  let receiver, serve;
  const exportWithBytes = () => eventually(() => receiver.exports.findLast((each) => each.one(BYTES)?.value > 0));
  const failures = (scrape) => scrape.value('lanescope_sink_failures_total', { sink: 'otlp' });
  afterEach(async () => {
    await serve.stop();
    receiver.close();
  });

  for (const grpc of [false, true]) {
    const protocol = grpc ? 'grpc' : 'http/protobuf';

    it(`is set up by the standard variables alone, over ${protocol} with mutual TLS that is renewed`, async () => {
      const { cert, key, certFile, keyFile } = makeCertificate();
      const renewed = makeCertificate('renewed');
      receiver = await startReceiver({ grpc, tls: { cert, key, ca: [cert, renewed.cert], requestCert: true } });
      const clientCert = `${certFile}.client`;
      copyFileSync(certFile, clientCert);
      const env = {
        ...OFTEN,
        OTEL_EXPORTER_OTLP_ENDPOINT: `https://localhost:${receiver.port}`,
        OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
        OTEL_EXPORTER_OTLP_HEADERS: 'authorization=Bearer%20abc, x-team=a',
        OTEL_EXPORTER_OTLP_COMPRESSION: 'GZIP',
        OTEL_EXPORTER_OTLP_CERTIFICATE: certFile,
        OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: clientCert,
        OTEL_EXPORTER_OTLP_CLIENT_KEY: keyFile,
        OTEL_RESOURCE_ATTRIBUTES: 'rack=r%2C1',
        OTEL_SERVICE_NAME: 'fabric',
      };
      serve = await startServe(PORT, { env });
      const { headers, path, isGzip, resource, one } = await exportWithBytes();
      assert.deepEqual([headers.authorization, headers['x-team'], isGzip], ['Bearer abc', 'a', true]);
      assert.match(path, grpc ? /MetricsService\/Export$/ : /^\/v1\/metrics$/);
      assert.deepEqual([resource.rack, resource['service.name'], resource['host.name']], ['r,1', 'fabric', hostname()]);
      const { attributes, unit, isMonotonic, isDelta, time } = one(BYTES);
      assert.deepEqual([unit, isMonotonic, isDelta], ['By', true, false]);
      assert.deepEqual(attributes, { switch: '5100:01:00.0', port: '112', 'lanescope.simulated': true });
      assert.ok(Math.abs(time / 1e6 - Date.now()) < 30_000);

      copyFileSync(renewed.certFile, clientCert);
      copyFileSync(renewed.keyFile, keyFile);
      await eventually(() => receiver.exports.at(-1).client === new X509Certificate(renewed.cert).fingerprint256);
      assert.equal(failures(await serve.scrape()), 0);
    });

    it(`says once that the ${protocol} receiver is down, and its deltas miss nothing when it is back`, async () => {
      const port = await freePort();
      const env = {
        ...OFTEN,
        OTEL_EXPORTER_OTLP_TIMEOUT: '700',
        OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE: 'Delta',
      };
      serve = await startServe([...PORT, '--otlp', `${grpc ? 'grpc' : 'http'}://127.0.0.1:${port}`], { env });
      const during = await serve.scrapeUntil((scrape) => failures(scrape) >= 3);
      assert.equal(serve.stderr.match(/Cannot send to .*ECONNREFUSED/g).length, 1);

      receiver = await startReceiver({ grpc, port });
      await eventually(() => /works again/.test(serve.stderr));
      const deltas = receiver.exports.flatMap((each) => each.all(BYTES));
      const sum = deltas.reduce((total, { value }) => total + value, 0);
      assert.ok(deltas.every(({ isDelta }) => isDelta));
      assert.ok(sum >= during.value('pcie_switch_port_receive_bytes_total'));
      assertNear(sum / ((deltas.at(-1).time - deltas[0].start) / 1e9), 1e6, 0.05, 'bytes per second');
    });

    it(`keeps one request at most on a ${protocol} receiver that hangs, and does not wait for it at exit`, async () => {
      receiver = Object.assign(await startReceiver({ grpc }), { status: 'hang' });
      serve = await startServe([...PORT, '--otlp', receiver.url], {
        env: { ...OFTEN, OTEL_EXPORTER_OTLP_TIMEOUT: '600000' },
      });
      await serve.scrapeUntil(
        (scrape) => receiver.requests > 0 && scrape.value('pcie_switch_observed_seconds_total') > 1,
      );
      assert.equal((await serve.stop()).status, 0);
      assert.equal(receiver.requests, 1);
      assert.match(serve.stderr, /did not take the last export|did not finish in time/);
    });
  }

  it('sends soon after the start and once more at exit, however long the interval', async () => {
    receiver = await startReceiver();
    serve = await startServe([...PORT, '--sink', `OTLP=${receiver.url}`]);
    const first = (await exportWithBytes()).one(BYTES).value;
    await serve.scrapeUntil((scrape) => scrape.value('pcie_switch_port_receive_bytes_total') > first);
    await serve.stop();
    assert.equal(receiver.exports.length, 2);
    assert.ok(receiver.exports[1].one(BYTES).value > first);
  });

  it('names the status with which a receiver refuses', async () => {
    receiver = Object.assign(await startReceiver(), { status: 401 });
    serve = await startServe(PORT, { env: { ...OFTEN, LANESCOPE_OTLP: `${receiver.url}/in?key=s3cret` } });
    await eventually(() => /Cannot send to http:\/\/127.0.0.1:\d+\/in: HTTP 401 Unauthorized\. /.test(serve.stderr));
  });

  it('shows rejected points and a proxy page in /metrics', async () => {
    receiver = await startReceiver();
    receiver.replies.push({ body: encode({ 1: { 1: 3 } }) }, { headers: { 'content-type': 'text/html' }, body: '<p>' });
    serve = await startServe([...PORT, '--otlp', receiver.url], { env: OFTEN });
    await eventually(() => /rejected 3 points.*no OTLP reply.*works again/s.test(serve.stderr));
    await serve.scrapeUntil((scrape) => failures(scrape) === 2);
  });

  it('is the same instance after a restart, and another than a recording beside it', async () => {
    receiver = await startReceiver();
    const instances = [];
    const note = () => instances.push(receiver.exports.splice(0)[0].resource['service.instance.id']);
    while (instances.length < 2) {
      serve = await startServe([...PORT, '--otlp', receiver.url]);
      await serve.stop();
      note();
    }
    const args = ['record', ...PORT, '--duration', '0.5', '--sink', `otlp=${receiver.url}`];
    const { child } = await lanescope(args, { env: WITHOUT_OTEL, cwd: tempFolder() });
    note();
    assert.deepEqual(instances, [hostname(), hostname(), `${hostname()}:${child.pid}`]);
  });

  it('ignores an endpoint in the environment that is switched off there', async () => {
    receiver = await startReceiver();
    for (const off of [{ OTEL_SDK_DISABLED: 'True' }, { OTEL_METRICS_EXPORTER: 'none' }]) {
      serve = await startServe(PORT, { env: { ...off, OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url } });
      await serve.stop();
    }
    assert.equal(receiver.requests, 0);
  });
});
