import assert from 'node:assert/strict';
import { followTlsFiles, readSettings } from '../../../dist/exporters/otlp/settings.js';

/** Short names stand for those that begin with OTEL_EXPORTER_OTLP_. Nothing here opens a connection. */
function read(target, variables = {}) {
  const entries = Object.entries(variables).map(([name, value]) => [
    name.replace(/^(?!OTEL_)/, 'OTEL_EXPORTER_OTLP_'),
    value,
  ]);
  return readSettings(target, Object.fromEntries(entries));
}

describe('OTLP settings', () => {
  it('finds the destination as the specification says, and the command line wins', () => {
    for (const [target, variables, expected] of [
      [' HTTP://a:1 ', {}, 'http/protobuf http://a:1/v1/metrics'],
      ['https://a/own/path', { ENDPOINT: 'http://b' }, 'http/protobuf https://a/own/path'],
      ['GRPC://a:1', { PROTOCOL: 'http/protobuf' }, 'grpc http://a:1/'],
      ['grpcs://a:1', {}, 'grpc https://a:1/'],
      ['http://a:1', { PROTOCOL: ' gRPC ' }, 'grpc http://a:1/'],
      [undefined, { ENDPOINT: 'http://a/base/' }, 'http/protobuf http://a/base/v1/metrics'],
      [undefined, { ENDPOINT: 'http://a', METRICS_ENDPOINT: 'http://b' }, 'http/protobuf http://b/'],
      [undefined, { ENDPOINT: 'a:1', METRICS_PROTOCOL: 'grpc', PROTOCOL: 'http/json' }, 'grpc https://a:1/'],
      [undefined, { ENDPOINT: 'a:1', PROTOCOL: 'grpc', INSECURE: 'TRUE' }, 'grpc http://a:1/'],
      [undefined, { ENDPOINT: ' ' }, 'http/protobuf http://localhost:4318/v1/metrics'],
      [undefined, { PROTOCOL: 'grpc' }, 'grpc http://localhost:4317/'],
    ]) {
      const { protocol, url } = read(target, variables);
      assert.equal(`${protocol} ${url}`, expected);
    }
  });

  it('exports every minute unless told otherwise', () => {
    assert.equal(read().interval, 60e9);
    assert.equal(read(undefined, { OTEL_METRIC_EXPORT_INTERVAL: ' 500 ' }).interval, 0.5e9);
  });

  it('refuses what the SDK would silently replace with a default', () => {
    for (const [target, variables, message] of [
      ['', {}, /is not a URL/],
      ['localhost:4318', {}, /"localhost:4318" is not a URL such as http:/],
      ['ftp://a', {}, /is not a URL/],
      ['http://a:99999', {}, /is not a URL/],
      ['http://user:s3cret@a', {}, /holds credentials/],
      [undefined, { ENDPOINT: 'not a url' }, /OTEL_EXPORTER_OTLP_ENDPOINT "not a url"/],
      [undefined, { PROTOCOL: 'http/json' }, /Choose from: http\/protobuf, grpc/],
      [undefined, { COMPRESSION: 'zstd' }, /Choose from: none, gzip/],
      [undefined, { METRICS_TEMPORALITY_PREFERENCE: 'deltas' }, /Choose from: cumulative, delta/],
      [undefined, { TIMEOUT: '0' }, /milliseconds/],
      [undefined, { OTEL_METRIC_EXPORT_INTERVAL: '10s' }, /milliseconds/],
      [undefined, { HEADERS: 'a=b,Authorization: s3cret' }, /Item 2 of OTEL_EXPORTER_OTLP_HEADERS/],
      [undefined, { METRICS_HEADERS: 'a=s3cret%0Ab' }, /Item 1 of/],
      [undefined, { OTEL_RESOURCE_ATTRIBUTES: 'a=b,,load=100%' }, /Item 3 of OTEL_RESOURCE_ATTRIBUTES/],
    ]) {
      assert.throws(
        () => read(target, variables),
        (error) => message.test(error.message) && !error.message.includes('s3cret'),
      );
    }
  });

  it('refuses certificates that cannot be read, and says when half an identity is ignored', () => {
    const lines = [];
    const follow = (name, path) => followTlsFiles((line) => lines.push(line), { [`OTEL_EXPORTER_OTLP_${name}`]: path });
    assert.throws(() => follow('CERTIFICATE', import.meta.filename), /OTLP_CERTIFICATE must hold a PEM certificate/);
    assert.throws(() => follow('CLIENT_KEY', `${import.meta.filename}x`), /OTLP_CLIENT_KEY .*: no such file/);
    follow('CLIENT_KEY', import.meta.filename).close();
    assert.match(lines.join(), /^Sending no client certificate/);
  });
});
