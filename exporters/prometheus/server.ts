import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { codeOf, Failure, messageOf } from '../../src/support/errors.js';
import type { Access } from './access.js';
import { type Address, formatAddress } from './address.js';

const MAX_CONNECTIONS = 128;
/** Milliseconds for a client to finish its handshake, and then its request. */
const REQUEST_TIME = 5000;
/** Milliseconds for which a client may take nothing of its answer. */
const SILENCE_TIME = 10_000;

const LISTEN_PROBLEMS: Partial<Record<string, string>> = {
  EADDRINUSE: 'the port is in use. Stop what has it, or choose another.',
  EACCES: 'ports below 1024 need root. Choose a higher one.',
  EADDRNOTAVAIL: 'this machine does not have that address. Choose one of its own, or 0.0.0.0 for all.',
  ENOTFOUND: 'that name is unknown. Give an address of this machine.',
  EAI_AGAIN: 'that name could not be looked up. Give an address of this machine.',
};

/** Starts an HTTP or HTTPS server on which no client can hold on to much, or for long. */
export async function listen(
  address: Address,
  tls: Access['tls'],
  answer: RequestListener,
  log: (message: string) => void,
): Promise<{ server: Server; origin: string }> {
  const limits = { headersTimeout: REQUEST_TIME, requestTimeout: REQUEST_TIME, connectionsCheckingInterval: 1000 };
  let server: Server;
  try {
    server = tls
      ? createTlsServer({ ...limits, ...tls, handshakeTimeout: REQUEST_TIME }, answer)
      : createServer(limits, answer);
    await once(server.listen(address), 'listening');
  } catch (error) {
    const problem = LISTEN_PROBLEMS[String(codeOf(error))] ?? messageOf(error);
    throw new Failure(`Cannot listen on ${formatAddress(address)}: ${problem}`);
  }
  server.maxConnections = MAX_CONNECTIONS;
  server.setTimeout(SILENCE_TIME);
  server.once('drop', () => log(`Refusing connections beyond ${MAX_CONNECTIONS} at a time.`));
  server.on('error', (error) => log(`Cannot accept a connection: ${error.message}`));
  const { address: host, port } = server.address() as AddressInfo;
  return { server, origin: `${tls ? 'https' : 'http'}://${formatAddress({ host, port })}` };
}
