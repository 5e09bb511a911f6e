import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:https';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fromCondaForge } from '../../scripts/peers.js';
import { makeCertificate } from './certificate.js';
import { start } from './cli.js';
import { tempFolder, writeTree } from './files.js';
import { freePort } from './serve.js';

/** The path of kube-apiserver, unless it could not be had. etcd is beside it. */
export const fetchApiServer = () =>
  fromCondaForge('kubernetes', ['kubernetes-server=1.34', 'etcd'], 'bin/kube-apiserver');

/** Starts a real API server and its etcd on loopback, with no controllers and no nodes. It takes seconds to answer. */
export async function startApiServer(program) {
  const token = randomUUID();
  const { cert, certFile, keyFile } = makeCertificate();
  const address = async () => `127.0.0.1:${await freePort()}`;
  const [api, clients, peers] = await Promise.all([address(), address(), address()]);
  const flags = (values) => Object.entries(values).map(([name, value]) => `--${name}=${value}`);
  const etcd = {
    'data-dir': tempFolder(),
    'listen-client-urls': `http://${clients}`,
    'advertise-client-urls': `http://${clients}`,
    'listen-peer-urls': `http://${peers}`,
  };
  const server = {
    'etcd-servers': `http://${clients}`,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': api.split(':')[1],
    'cert-dir': tempFolder(),
    'tls-cert-file': certFile,
    'tls-private-key-file': keyFile,
    'token-auth-file': join(writeTree({ tokens: `${token},admin,1,system:masters\n` }), 'tokens'),
    'service-account-key-file': certFile,
    'service-account-signing-key-file': keyFile,
    'service-account-issuer': 'https://localhost',
    'service-cluster-ip-range': '10.0.0.0/24',
    'endpoint-reconciler-type': 'none',
    'allow-privileged': true,
  };
  const runs = [start(join(dirname(program), 'etcd'), flags(etcd)), start(program, flags(server))];

  /** Throws unless the server takes the object with no unknown field and no warning. */
  async function post(object, more) {
    const { apiVersion, kind, metadata } = object;
    const group = apiVersion === 'v1' ? 'api/v1' : `apis/${apiVersion}`;
    const place = metadata.namespace ? `namespaces/${metadata.namespace}/` : '';
    const url = `https://${api}/${group}/${place}${kind.toLowerCase().replace(/s$/, 'se')}s?fieldValidation=Strict${more}`;
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const sent = request(url, { method: 'POST', ca: cert, headers }).end(JSON.stringify(object));
    const [response] = await once(sent, 'response');
    const body = await text(response);
    assert.equal(response.statusCode, 201, body);
    assert.equal(response.headers.warning, undefined);
    return JSON.parse(body);
  }
  return {
    create: (object) => post(object, ''),
    dryRun: (object) => post(object, '&dryRun=All'),
    stop: () => Promise.all(runs.map((run) => run.stop('SIGKILL'))),
  };
}
