import { once } from 'node:events';
import https from 'node:https';
import { text } from 'node:stream/consumers';

/** One request, on a connection of its own unless `options` has an agent. `name` is in the server's certificate. */
export async function getSecurely(url, options) {
  const [response] = await once(https.get(url, { agent: false, rejectUnauthorized: false, ...options }), 'response');
  const { statusCode: status, headers, socket } = response;
  const about = { name: socket.getPeerCertificate().subject?.CN, isResumed: socket.isSessionReused() };
  return { status, headers, ...about, text: await text(response) };
}
