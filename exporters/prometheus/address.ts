import { isIPv6 } from 'node:net';
import { UsageError } from '../../src/support/errors.js';

const LOOPBACK = '127.0.0.1';
export const DEFAULT_ADDRESS = `${LOOPBACK}:19400`;

export interface Address {
  /** Undefined for every interface. */
  readonly host: string | undefined;
  readonly port: number;
}

/** Takes `HOST:PORT`, `[IPV6]:PORT`, a lone `PORT` for loopback, or `:PORT` for every interface, as exporters do. */
export function parseAddress(text: string): Address {
  const bare = text.trim().replace(/^http:\/\/(.*?)(\/|\/metrics)?$/i, '$1');
  const match = /^(?:(\[.+\]|[\w.-]*)\s*:\s*)?(\d{1,5})$/.exec(bare);
  const [, written = LOOPBACK, port] = match ?? [];
  const host = written.replace(/^\[(.*)\]$/, '$1');
  if (!match || Number(port) > 65535 || (host !== written && !isIPv6(host))) {
    throw new UsageError(
      `Cannot listen on "${text}". Give HOST:PORT with a port up to 65535, as in ${DEFAULT_ADDRESS} or [::1]:19400.`,
    );
  }
  return { host: host || undefined, port: Number(port) };
}

export function formatAddress({ host = '', port }: Address): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}
