import { createPrivateKey, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { Failure, messageOf } from '../../src/support/errors.js';

/** A file's text, and the flag or variable that named it. */
export type Pem = readonly [label: string, text: string];

function parsed<Result>(problem: string, parse: () => Result): Result {
  try {
    return parse();
  } catch (error) {
    throw new Failure(`${problem} (${messageOf(error)}).`);
  }
}

/** Checks each certificate of a chain or a bundle, since TLS stops in silence at a bad one. Returns the first. */
export function checkCertificates([label, text]: Pem): X509Certificate {
  const blocks = text.split(/(?=-----BEGIN CERTIFICATE-----)/).filter((block) => block.includes('BEGIN CERTIFICATE'));
  const parse = (block: string): X509Certificate =>
    parsed(`${label} must hold a PEM certificate`, () => new X509Certificate(block));
  return (blocks.length > 0 ? blocks : [text]).map(parse)[0];
}

/** Checks a certificate and its key. A renewal must not have expired either: the one in use may still be good. */
export function checkIdentity(cert: Pem, key: Pem, isRenewal: boolean): void {
  const certificate = checkCertificates(cert);
  const privateKey = parsed(`${key[0]} must hold a PEM key without a passphrase`, () => createPrivateKey(key[1]));
  if (!certificate.checkPrivateKey(privateKey)) {
    throw new Failure(`${key[0]} does not belong to ${cert[0]}. Give the key that the certificate was made for.`);
  }
  parsed(`TLS cannot use ${cert[0]}`, () => createSecureContext({ cert: cert[1], key: key[1] }));
  if (isRenewal && Date.parse(certificate.validTo) < Date.now()) {
    throw new Failure(`${cert[0]} expired on ${certificate.validTo}.`);
  }
}
