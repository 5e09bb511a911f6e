import { once } from 'node:events';
import { createServer, type RequestListener, type Server, type ServerOptions } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { codeOf, Failure, messageOf } from '../../src/support/errors.js';
import type { Access, Tls } from './access.js';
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

/** A renewal leaves open connections alone until their next answer, which is their last: no scrape is cut off. */
function createRenewingServer(limits: ServerOptions, tls: Tls, access: Access, answer: RequestListener): Server {
  let current = new WeakSet<Socket>();
  let renewedAt = -Infinity;
  // A client without a certificate gets through the handshake, for /healthz. `Access` turns it away from the rest.
  const clients = { requestCert: tls.ca !== undefined, rejectUnauthorized: false };
  const server = createTlsServer(
    { ...limits, ...tls, ...clients, handshakeTimeout: REQUEST_TIME },
    (request, response) => {
      if (!current.has(request.socket)) response.setHeader('Connection', 'close');
      answer(request, response);
    },
  );
  server.on('secureConnection', (socket) => {
    // Any sooner, its handshake may have begun before the renewal.
    if (performance.now() - renewedAt > REQUEST_TIME) current.add(socket);
  });
  access.onRenewal = () => {
    server.setSecureContext({ ...access.tls });
    current = new WeakSet();
    renewedAt = performance.now();
  };
  return server;
}

/** Starts an HTTP or HTTPS server on which no client can hold on to much, or for long. */
export async function listen(
  address: Address,
  access: Access,
  answer: RequestListener,
  log: (message: string) => void,
): Promise<{ server: Server; origin: string }> {
  const limits = { headersTimeout: REQUEST_TIME, requestTimeout: REQUEST_TIME, connectionsCheckingInterval: 1000 };
  const { tls } = access;
  let server: Server;
  try {
    server = tls ? createRenewingServer(limits, tls, access, answer) : createServer(limits, answer);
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
