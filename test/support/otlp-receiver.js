// A stand-in receiver that can be told to fail, and shows what was on the wire. test/e2e has the real ones.

import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';

/** A protobuf message's values by field number: numbers for varints, and buffers for the rest. */
function fieldsOf(bytes) {
  const fields = Array.from({ length: 20 }, () => []);
  let at = 0;
  const varint = () => {
    for (let value = 0, scale = 1; ; scale *= 128) {
      value += (bytes[at] & 127) * scale;
      if (bytes[at++] < 128) return value;
    }
  };
  const take = (length) => bytes.subarray(at, (at += length));
  while (at < bytes.length) {
    const tag = varint();
    fields[tag >> 3].push({ 0: varint, 1: () => take(8), 2: () => take(varint()), 5: () => take(4) }[tag & 7]());
  }
  return fields;
}

const eights = (packed) => Array.from({ length: packed.length / 8 }, (_, index) => packed.subarray(index * 8));
const integer = (bytes) => Number(bytes.readBigUInt64LE());
const double = (bytes) => bytes.readDoubleLE();

function attributesOf(pairs) {
  const valueOf = ([, [text], [flag]]) => text?.toString() ?? Boolean(flag);
  return Object.fromEntries(pairs.map(fieldsOf).map(([, [key], [value]]) => [String(key), valueOf(fieldsOf(value))]));
}

/** Field numbers are those of opentelemetry/proto/metrics/v1/metrics.proto. */
function pointsOf(metric) {
  const [type, number] = Object.entries({ gauge: 5, sum: 7, histogram: 9 }).find(([, each]) => metric[each].length > 0);
  const [, points, [temporality], [monotonic]] = fieldsOf(metric[number][0]);
  const [name, description, unit] = [1, 2, 3].map((each) => String(metric[each][0] ?? ''));
  const shared = { name, description, unit, type, isDelta: temporality === 1, isMonotonic: monotonic === 1 };
  return points.map(fieldsOf).map((point) => ({
    ...shared,
    start: integer(point[2][0]),
    time: integer(point[3][0]),
    attributes: attributesOf(point[type === 'histogram' ? 9 : 7]),
    ...(type === 'histogram'
      ? {
          value: double(point[5][0]),
          counts: eights(point[6][0]).map(integer),
          bounds: eights(point[7][0]).map(double),
        }
      : { value: double(point[4][0]) }),
  }));
}

function decode(body) {
  const [, [resource], scopes] = fieldsOf(fieldsOf(body)[1][0]);
  const points = scopes.flatMap((scope) => fieldsOf(scope)[2].map(fieldsOf).flatMap(pointsOf));
  const all = (name, attributes = {}) =>
    points.filter(
      (point) => point.name === name && Object.entries(attributes).every(([key, is]) => point.attributes[key] === is),
    );
  return { resource: attributesOf(fieldsOf(resource)[1]), points, all, one: (...query) => all(...query)[0] };
}

/** A protobuf message from `{ fieldNumber: value }`, where a value is a number, a text, bytes or such an object. */
export function encode(fields) {
  const varint = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)]);
  const parts = Object.entries(fields).flatMap(([number, value]) => {
    if (typeof value === 'number') return [number << 3, ...varint(value)];
    const bytes = typeof value === 'string' || Buffer.isBuffer(value) ? Buffer.from(value) : encode(value);
    return [(number << 3) | 2, ...varint(bytes.length), ...bytes];
  });
  return Buffer.from(parts);
}

function replyByGrpc(response, { code = 0, message, details, body = Buffer.alloc(0) }) {
  response.writeHead(200, { 'content-type': 'application/grpc' }).addTrailers({
    'grpc-status': String(code),
    ...(message && { 'grpc-message': encodeURIComponent(message) }),
    ...(details && { 'grpc-status-details-bin': details.toString('base64') }),
  });
  const frame = Buffer.alloc(5);
  frame.writeUInt32BE(body.length, 1);
  response.end(code === 0 ? Buffer.concat([frame, body]) : undefined);
}

/**
 * Listens on loopback. `exports` holds what it was sent, and `requests` counts all. Set `status` to an HTTP status to
 * refuse with, or to "hang". The items of `replies` answer one request each, first: `{ status, headers, body }`, or
 * for gRPC `{ code, message, details, body }`, or "hang up".
 */
export async function startReceiver({ grpc = false, tls, port = 0 } = {}) {
  const receiver = { exports: [], requests: 0, status: 200, replies: [] };
  const answer = async (request, response) => {
    const { headers, url: path } = request;
    const client = tls && request.socket.getPeerCertificate().fingerprint256;
    const body = await buffer(request).catch(() => undefined);
    receiver.requests++;
    if (receiver.status === 'hang' || !body) return;
    if (receiver.status !== 200) return response.writeHead(receiver.status).end();
    const message = grpc ? body.subarray(5) : body;
    const isGzip = grpc ? body[0] === 1 : headers['content-encoding'] === 'gzip';
    const about = { headers, path, isGzip, client, bytes: body.length, arrival: performance.now() };
    receiver.exports.push({ ...decode(isGzip ? gunzipSync(message) : message), ...about });
    const reply = receiver.replies.shift() ?? {};
    if (reply === 'hang up') request.socket.destroy();
    else if (grpc) replyByGrpc(response, reply);
    else response.writeHead(reply.status ?? 200, reply.headers).end(reply.body);
  };
  const [plain, secure] = grpc
    ? [http2.createServer, http2.createSecureServer]
    : [http.createServer, https.createServer];
  const server = (tls ? secure : plain)({ ...tls }, answer);
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  receiver.port = server.address().port;
  // TLS in gRPC wants a name, not an address.
  receiver.url = `${grpc ? 'grpc' : 'http'}${tls ? 's' : ''}://${tls ? 'localhost' : '127.0.0.1'}:${receiver.port}`;
  receiver.close = () => {
    server.close();
    sockets.forEach((socket) => socket.destroy());
  };
  return receiver;
}
