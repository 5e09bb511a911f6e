import assert from 'node:assert/strict';
import createOtlpSink from '../../../dist/exporters/otlp/index.js';
import { eventually } from '../../support/cli.js';
import { batchWith, BYTES, contextOf, tableOf } from '../../support/made-up.js';
import { encode, startReceiver } from '../../support/otlp-receiver.js';

const PROTOBUF = { 'content-type': 'application/x-protobuf' };
const typed = (type, body, status) => ({ status, headers: { 'content-type': type }, body });
const partial = (rejected, message) => ({ headers: PROTOBUF, body: encode({ 1: { 1: rejected, 2: message } }) });
const retryInfo = (seconds) =>
  encode({ 3: { 1: 'type.googleapis.com/google.rpc.RetryInfo', 2: { 1: { 1: seconds } } } });

describe('replies of an OTLP receiver', () => {
  const ownEnvironment = process.env;
  before(() => {
    process.env = {
      OTEL_METRIC_EXPORT_INTERVAL: '1',
      OTEL_EXPORTER_OTLP_TIMEOUT: '30000',
      OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE: 'delta',
    };
  });
  after(() => (process.env = ownEnvironment));

  /** Exports a rising counter until `isOver`: by default, until a request that follows the replies is settled. */
  async function play(grpc, replies, isOver = ({ exports }) => exports.length >= replies.length + 2) {
    const receiver = Object.assign(await startReceiver({ grpc }), { replies: [...replies] });
    const context = contextOf(receiver.url);
    const sink = await createOtlpSink(context);
    const table = tableOf([BYTES]);
    let total = 0;
    try {
      await eventually(() => (sink.write(batchWith(table, [total++], [total++])), isOver(receiver, context)));
      const points = receiver.exports.map(({ points: [point], arrival }) => ({ ...point, arrival }));
      return { points, failures: context.failures, lines: [...context.lines] };
    } finally {
      await sink.close();
      receiver.close();
    }
  }

  /** What the next request did with the data of the first. */
  function sequel([first, second]) {
    if (second.start === first.time) return 'left behind';
    return second.time === first.time ? 'retried' : 'carried over';
  }

  for (const [what, reply] of Object.entries({
    'an empty 200': {},
    'a 204': { status: 204 },
    'an empty partial success': { headers: PROTOBUF, body: encode({ 1: {} }) },
    'a 202 in JSON': typed('application/json', '{"partialSuccess":{}}', 202),
  })) {
    it(`takes ${what} for success`, async () => {
      const { points, failures, lines } = await play(false, [reply]);
      assert.deepEqual([sequel(points), failures, lines], ['left behind', 0, []]);
    });
  }

  const page = '<!doctype html><title>Sign in</title>';
  for (const [grpc, reply, fate, message] of [
    [false, partial(1200, 'Too old.'), 'left behind', /only some .*HTTP 200, but it rejected 1,200 points: Too old\. /],
    [true, partial(1, 'too old'), 'left behind', /only some .*gRPC OK, but it rejected 1 point: too old\. /],
    [false, typed('application/json', '{"partialSuccess":{"rejectedDataPoints":"2"}}'), 'left behind', /2 points/],
    [false, typed('Text/HTML; charset=utf-8', page), 'carried over', /HTTP 200, but with text\/html that is no OTLP/],
    [false, { body: page }, 'carried over', /HTTP 200, but with a body that is no OTLP reply/],
    [false, typed('application/json', '{"login":true}'), 'carried over', /application\/json that is no OTLP reply/],
    [false, { status: 302, headers: { location: '/login' } }, 'carried over', /HTTP 302 Found\. /],
    [false, { status: 400, headers: PROTOBUF, body: encode({ 1: 3, 2: 'bad é' }) }, 'left behind', /400 .*: bad é\. /],
    [false, typed('text/plain', 'no tenant\n', 401), 'left behind', /HTTP 401 Unauthorized: no tenant\. /],
    [false, typed('text/plain', 'x'.repeat(1e5), 413), 'left behind', /HTTP 413 [\w ]+: x{300}…\. /],
    [false, typed('text/html', page, 500), 'left behind', /HTTP 500 Internal Server Error\. /],
    [true, { code: 3, message: 'bad é' }, 'left behind', /gRPC 3 INVALID_ARGUMENT: bad é\. /],
    [true, { code: 8, message: 'too large' }, 'left behind', /gRPC 8 RESOURCE_EXHAUSTED: too large\. /],
    [true, { code: 16, message: 'no token' }, 'left behind', /gRPC 16 UNAUTHENTICATED: no token\. /],
  ]) {
    it(`counts each and logs one of ${message.source}, and its data is ${fate}`, async () => {
      const { points, failures, lines } = await play(grpc, [reply, reply]);
      assert.deepEqual([sequel(points), failures, lines.length], [fate, 2, 2]);
      assert.match(lines[0], message);
      assert.match(lines[1], /works again/);
    });
  }

  it('logs a warning once, and counts nothing for it', async () => {
    const { failures, lines } = await play(false, [partial(0, 'use gzip'), {}, partial(0, 'use gzip')]);
    assert.equal(failures, 0);
    assert.match(lines.join('\n'), /^\S+ takes the data, with a warning: HTTP 200: use gzip\.$/);
  });

  it('logs again when the kind of reply changes', async () => {
    const { lines } = await play(false, [{ status: 401 }, partial(1, 'a'), partial(2, 'b'), { status: 401 }]);
    assert.match(lines.join('\n'), /^.*HTTP 401.*\n.*1 point.*\n.*works again\.$/);
  });

  it('retries what the specification allows, no sooner than it is asked to, and counts no failure', async () => {
    const cases = [
      ...[429, 502, 503, 504].map((status) => [false, { status }, 0.7]),
      [false, 'hang up', 0.7],
      [false, { status: 429, headers: { 'retry-after': '2' } }, 1.9],
      ...[1, 4, 10, 11, 14, 15].map((code) => [true, { code }, 0.7]),
      ...[8, 14].map((code) => [true, { code, details: retryInfo(2) }, 1.9]),
    ];
    const check = async ([grpc, reply, seconds]) => {
      const { points, failures, lines } = await play(grpc, [reply]);
      assert.deepEqual([sequel(points), failures, lines], ['retried', 0, []], JSON.stringify(reply));
      assert.ok(points[1].arrival - points[0].arrival > seconds * 1000, JSON.stringify(reply));
    };
    await Promise.all(cases.map(check));
  });

  const inAnHour = new Date(Date.now() + 3500e3).toUTCString();
  for (const [grpc, reply, message] of [
    [
      false,
      { status: 429, headers: { 'retry-after': '120' }, body: 'slow' },
      /429 Too Many Requests: slow\. Waiting 120 s/,
    ],
    [false, { status: 503, headers: { 'retry-after': inAnHour } }, /HTTP 503 .* Waiting [23]\d{3}/],
    [false, { status: 503, headers: { 'retry-after': '99999999' } }, /Waiting 3600 s/],
    [true, { code: 8, message: 'slow', details: retryInfo(120) }, /RESOURCE_EXHAUSTED: slow\. Waiting 120 s/],
  ]) {
    it(`skips and counts the exports within a long pause: ${message.source}`, async () => {
      const { points, lines } = await play(grpc, [reply], (_, { failures }) => failures >= 4);
      assert.deepEqual([points.length, lines.length], [1, 1]);
      assert.match(lines[0], message);
    });
  }

  it('sends all that it held back when a pause longer than the timeout is over', async () => {
    process.env.OTEL_EXPORTER_OTLP_TIMEOUT = '1900';
    const { points } = await play(false, [{ status: 503, headers: { 'retry-after': '2' } }]);
    assert.equal(sequel(points), 'carried over');
    assert.ok(points[1].arrival - points[0].arrival > 1950);
  });
});
