import { createHash, createPrivateKey, timingSafeEqual, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Options, resolveSetting } from '../../src/settings/options.js';
import { SETTINGS } from '../../src/settings/table.js';
import { Failure, messageOf, reasonOf, UsageError } from '../../src/support/errors.js';

/** Without options, as in a replay, each path comes from its variable. */
export type AccessFiles = Partial<Pick<Options, 'tlsCert' | 'tlsKey' | 'basicAuthFile' | 'bearerTokenFile'>>;

export interface Access {
  readonly tls: { readonly cert: string; readonly key: string } | undefined;
  /** What to answer a client that is not let in. Empty if everyone is. */
  readonly challenges: readonly string[];
  allows(authorization: string | undefined): boolean;
}

function readSetting(files: AccessFiles, name: keyof AccessFiles): string | undefined {
  const path = files[name] ?? resolveSetting(name);
  if (path === undefined) return undefined;
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw new Failure(
      `Cannot read --${SETTINGS[name].flag} ${resolve(path)}: ${reasonOf(error)}. Check its path and owner.`,
    );
  }
}

function readTls(files: AccessFiles): Access['tls'] {
  const cert = readSetting(files, 'tlsCert');
  const key = readSetting(files, 'tlsKey');
  if (cert === undefined && key === undefined) return undefined;
  if (cert === undefined || key === undefined) throw new UsageError('TLS needs both --tls-cert and --tls-key.');
  const parsed = <Result>(problem: string, parse: () => Result): Result => {
    try {
      return parse();
    } catch (error) {
      throw new Failure(`${problem} (${messageOf(error)}).`);
    }
  };
  const certificate = parsed('--tls-cert must hold a PEM certificate', () => new X509Certificate(cert));
  const privateKey = parsed('--tls-key must hold a PEM key without a passphrase', () => createPrivateKey(key));
  if (!certificate.checkPrivateKey(privateKey)) {
    throw new Failure('--tls-key does not belong to --tls-cert. Give the key that the certificate was made for.');
  }
  return { cert, key };
}

/** A file's lines, which must all have the `shape`. Messages never quote them. */
function readSecrets(files: AccessFiles, name: keyof AccessFiles, shape: RegExp, what: string): string[] {
  const { flag } = SETTINGS[name];
  const text = readSetting(files, name);
  if (text === undefined) return [];
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim());
  const bad = lines.findIndex((line) => line !== '' && !shape.test(line));
  if (bad >= 0) throw new Failure(`Line ${bad + 1} of --${flag} is not ${what}.`);
  if (!lines.some(Boolean)) throw new Failure(`--${flag} is empty. Each line must be ${what}.`);
  return lines.filter(Boolean);
}

/** Digests have one length, so comparing them tells nothing of a secret's. */
const digest = (scheme: string, secret: string | Buffer): Buffer =>
  createHash('sha256').update(`${scheme} `).update(secret).digest();

export function readAccess(files: AccessFiles): Access {
  const notHashed = /^[^:]+:(?!\$(2[aby]|apr1)\$|\{SHA\})./;
  const users = readSecrets(files, 'basicAuthFile', notHashed, 'USER:PASSWORD, with the password itself and no hash');
  const tokens = readSecrets(files, 'bearerTokenFile', /^[!-~]+$/, 'one ASCII token without spaces');
  const known = [...users.map((user) => digest('basic', user)), ...tokens.map((token) => digest('bearer', token))];
  return {
    tls: readTls(files),
    challenges: [
      ...(users.length > 0 ? ['Basic realm="lanescope", charset="UTF-8"'] : []),
      ...(tokens.length > 0 ? ['Bearer realm="lanescope"'] : []),
    ],
    allows(authorization = '') {
      if (known.length === 0) return true;
      const [word, secret = ''] = authorization.split(/ +/);
      const scheme = word.toLowerCase();
      const offered = digest(scheme, scheme === 'basic' ? Buffer.from(secret, 'base64') : secret);
      return known.filter((each) => timingSafeEqual(each, offered)).length > 0;
    },
  };
}
