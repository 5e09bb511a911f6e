import { createHash, timingSafeEqual } from 'node:crypto';
import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import { type Options, resolveSetting } from '../../src/settings/options.js';
import { Failure, UsageError } from '../../src/support/errors.js';
import { Reloaded, type Reloading } from '../../src/support/reloaded.js';
import type { BuiltInContext } from '../common/context.js';
import { checkCertificates, checkIdentity } from '../common/pem.js';

type AccessFiles = Pick<Options, 'tlsCert' | 'tlsKey' | 'tlsClientCa' | 'basicAuthFile' | 'bearerTokenFile'>;

export interface Tls {
  readonly cert: string;
  readonly key: string;
  /** Those who may vouch for clients. Undefined if clients need no certificate. */
  readonly ca: string | undefined;
}

const LOGINS = {
  flag: 'basic-auth-file',
  scheme: 'basic',
  shape: /^[^:]+:(?!\$(2[aby]|apr1)\$|\{SHA\})./,
  line: 'USER:PASSWORD, with the password itself and no hash',
};
const TOKENS = {
  flag: 'bearer-token-file',
  scheme: 'bearer',
  shape: /^[!-~]+$/,
  line: 'one ASCII token without spaces',
};

/** Digests have one length, so comparing them tells nothing of a secret's. */
const digest = (scheme: string, secret: string | Buffer): Buffer =>
  createHash('sha256').update(`${scheme} `).update(secret).digest();

/** The digests of a file's lines, which must all have the shape. Messages never quote them. */
function parseSecrets({ flag, scheme, shape, line: what }: typeof LOGINS, text: string | undefined): Buffer[] {
  if (text === undefined) return [];
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim());
  const bad = lines.findIndex((line) => line !== '' && !shape.test(line));
  if (bad >= 0) throw new Failure(`Line ${bad + 1} of --${flag} is not ${what}.`);
  if (!lines.some(Boolean)) throw new Failure(`--${flag} is empty. Each line must be ${what}.`);
  return lines.filter(Boolean).map((line) => digest(scheme, line));
}

function parseIdentity(
  cert: string | undefined,
  key: string | undefined,
  isRenewal: boolean,
): Omit<Tls, 'ca'> | undefined {
  if (cert === undefined && key === undefined) return undefined;
  if (cert === undefined || key === undefined) throw new UsageError('TLS needs both --tls-cert and --tls-key.');
  checkIdentity(['--tls-cert', cert], ['--tls-key', key], isRenewal);
  return { cert, key };
}

/** Who is let in, by files that may change. Each is reloaded by itself, so a bad one does not hold back the others. */
export class Access {
  /** Called when `tls` has changed. */
  onRenewal: (() => void) | undefined;
  private readonly opened: { close(): void }[] = [];
  private readonly logins;
  private readonly tokens;
  private readonly identity;
  private readonly authorities;

  constructor({ options, log }: BuiltInContext) {
    // Without options, as in a replay, each path comes from its variable.
    const path = (name: keyof AccessFiles): string | undefined => options?.[name] ?? resolveSetting(name);
    const follow = <Name extends string, Value>(reloading: Omit<Reloading<Name, Value>, 'log'>): { value: Value } => {
      const reloaded = new Reloaded({ ...reloading, log });
      this.opened.push(reloaded);
      return reloaded;
    };
    const secrets = (what: string, kind: typeof LOGINS, file: string | undefined): { value: Buffer[] } =>
      follow({ what, files: { [kind.flag]: file }, parse: (texts) => parseSecrets(kind, texts[kind.flag]) });
    const onReload = (): void => this.onRenewal?.();
    try {
      this.logins = secrets('the logins', LOGINS, path('basicAuthFile'));
      this.tokens = secrets('the tokens', TOKENS, path('bearerTokenFile'));
      this.identity = follow<'tls-cert' | 'tls-key', ReturnType<typeof parseIdentity>>({
        what: 'the certificate',
        files: { 'tls-cert': path('tlsCert'), 'tls-key': path('tlsKey') },
        parse: (texts, old) => parseIdentity(texts['tls-cert'], texts['tls-key'], old !== undefined),
        onReload,
      });
      this.authorities = follow({
        what: "the clients' authorities",
        files: { 'tls-client-ca': path('tlsClientCa') },
        parse: ({ 'tls-client-ca': ca }) => {
          if (ca === undefined) return undefined;
          if (!this.identity.value) throw new UsageError('--tls-client-ca needs --tls-cert and --tls-key too.');
          checkCertificates(['--tls-client-ca', ca]);
          return ca;
        },
        onReload,
      });
    } catch (error) {
      this.close();
      throw error;
    }
  }

  get tls(): Tls | undefined {
    return this.identity.value && { ...this.identity.value, ca: this.authorities.value };
  }

  /** What to answer a client whose credentials are not allowed. */
  get challenges(): string[] {
    return [
      ...(this.logins.value.length > 0 ? ['Basic realm="lanescope", charset="UTF-8"'] : []),
      ...(this.tokens.value.length > 0 ? ['Bearer realm="lanescope"'] : []),
    ];
  }

  /** Why this connection's certificate does not let it in, if it needs one. */
  certificateProblem(socket: Socket): string | undefined {
    if (this.authorities.value === undefined) return undefined;
    // Node calls a resumed TLS 1.3 session authorized even if it never had a certificate.
    if (!(socket instanceof TLSSocket && socket.getPeerX509Certificate())) return 'is missing';
    return socket.authorized ? undefined : `is not accepted: ${String(socket.authorizationError)}`;
  }

  allows(authorization = ''): boolean {
    const known = [...this.logins.value, ...this.tokens.value];
    if (known.length === 0) return true;
    const [word, secret = ''] = authorization.split(/ +/);
    const scheme = word.toLowerCase();
    const offered = digest(scheme, scheme === 'basic' ? Buffer.from(secret, 'base64') : secret);
    return known.filter((each) => timingSafeEqual(each, offered)).length > 0;
  }

  close(): void {
    for (const each of this.opened) each.close();
  }
}
