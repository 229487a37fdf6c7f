import { createPrivateKey, KeyObject, webcrypto, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';
import type { KeyPair } from '../programs/control-plane.ts';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const HOUR_MS = 3_600_000;
const YEAR_MS = 365 * 24 * HOUR_MS;

export type Subject = { usage: 'server'; names: string[] } | { usage: 'client'; user: string; groups: string[] };

export function createAuthority(name: string): Promise<KeyPair> {
  const usages = x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.digitalSignature;
  const extensions = [
    new x509.BasicConstraintsExtension(true, undefined, true),
    new x509.KeyUsagesExtension(usages, true),
  ];
  return create([{ CN: [name] }], extensions, undefined);
}

export function issue(authority: KeyPair, subject: Subject): Promise<KeyPair> {
  const { serverAuth, clientAuth } = x509.ExtendedKeyUsage;
  if (subject.usage === 'client') {
    const name = [...subject.groups.map((group) => ({ O: [group] })), { CN: [subject.user] }];
    return create(name, [new x509.ExtendedKeyUsageExtension([clientAuth])], authority);
  }
  const names = subject.names.map((value) => ({ type: isIP(value) ? ('ip' as const) : ('dns' as const), value }));
  const extensions = [
    new x509.ExtendedKeyUsageExtension([serverAuth]),
    new x509.SubjectAlternativeNameExtension(names),
  ];
  return create([{ CN: ['k3s'] }], extensions, authority);
}

/** Why this pair can sign nothing, or undefined if it can. */
export function flawOfAuthority({ cert, key }: KeyPair): string | undefined {
  try {
    const [certificate, privateKey] = [new X509Certificate(cert), createPrivateKey(key)];
    if (!certificate.checkPrivateKey(privateKey)) return 'its key does not match its certificate';
    if (!certificate.ca) return 'its certificate is not that of an authority';
    const now = Date.now();
    if (now < Date.parse(certificate.validFrom) || now > Date.parse(certificate.validTo)) return 'it is not valid now';
    return privateKey.asymmetricKeyDetails?.namedCurve === 'prime256v1'
      ? undefined
      : 'the sandbox signs with P-256 only';
  } catch {
    return 'it is not in PEM';
  }
}

/** Without an authority, the certificate signs itself. */
async function create(
  subject: x509.JsonName,
  extensions: x509.Extension[],
  authority: KeyPair | undefined,
): Promise<KeyPair> {
  const { publicKey, privateKey } = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const certificate = await x509.X509CertificateGenerator.create(
    {
      subject,
      issuer: authority ? new x509.X509Certificate(authority.cert).subjectName : subject,
      publicKey,
      signingKey: authority ? await signingKeyOf(authority) : privateKey,
      signingAlgorithm: ALGORITHM,
      notBefore: new Date(Date.now() - HOUR_MS),
      notAfter: new Date(Date.now() + YEAR_MS),
      extensions,
    },
    webcrypto,
  );
  const key = KeyObject.from(privateKey).export({ type: 'sec1', format: 'pem' }).toString();
  return { cert: `${certificate.toString('pem')}\n`, key };
}

function signingKeyOf({ key }: KeyPair): Promise<webcrypto.CryptoKey> {
  const pkcs8 = createPrivateKey(key).export({ type: 'pkcs8', format: 'der' });
  return webcrypto.subtle.importKey('pkcs8', pkcs8, ALGORITHM, false, ['sign']);
}
