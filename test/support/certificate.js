import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from './files.js';

const openssl = (words, ...more) => execFileSync('openssl', [...words.split(' '), ...more], { stdio: 'pipe' });

/**
 * A new certificate for loopback: the PEM texts, and the paths of their files.
 * It signs itself, unless another is its `issuer`. With negative `days` it has expired.
 */
export function makeCertificate(name = 'localhost', { issuer, days = 2 } = {}) {
  const folder = tempFolder();
  const [certFile, keyFile] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name}`;
  const signer = issuer ? ['-CA', issuer.certFile, '-CAkey', issuer.keyFile] : [];
  const names = 'subjectAltName=IP:127.0.0.1,DNS:localhost';
  openssl(request, '-addext', names, '-out', certFile, '-keyout', keyFile, ...signer);
  if (days < 0) openssl(`x509 -days ${days}`, '-in', certFile, '-signkey', keyFile, '-out', certFile);
  return { certFile, keyFile, cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8') };
}
