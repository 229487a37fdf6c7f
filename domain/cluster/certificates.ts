// Makes a new cluster's keys. With its own certificate authorities, the worker can sign in without ever reading a host.

import { KeyObject, randomBytes, webcrypto } from 'node:crypto';
import * as x509 from '@peculiar/x509';
import { type Credentials, CREDENTIALS_FORMAT, type KeyPair } from '../../contract/stored/credentials.ts';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
/** As long as k3s makes its own. */
const LIFETIME_MS = 10 * 365 * 86_400_000;
/** A host's clock may be behind the worker's. */
const BACKDATE_MS = 3_600_000;

interface Issued {
  certificate: x509.X509Certificate;
  keys: webcrypto.CryptoKeyPair;
}

async function issue(subject: string, extensions: x509.Extension[], by?: Issued): Promise<Issued> {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: by?.certificate.subject ?? subject,
    notBefore: new Date(Date.now() - BACKDATE_MS),
    notAfter: new Date(Date.now() + LIFETIME_MS),
    signingAlgorithm: ALGORITHM,
    publicKey: keys.publicKey,
    signingKey: (by?.keys ?? keys).privateKey,
    extensions: [...extensions, await x509.SubjectKeyIdentifierExtension.create(keys.publicKey)],
  });
  return { certificate, keys };
}

function authority(name: string): Promise<Issued> {
  const { keyCertSign, digitalSignature } = x509.KeyUsageFlags;
  return issue(`CN=${name}`, [
    new x509.BasicConstraintsExtension(true, undefined, true),
    new x509.KeyUsagesExtension(keyCertSign | digitalSignature, true),
  ]);
}

/** The key is in SEC 1, as k3s writes its own. */
function asPem({ certificate, keys }: Issued): KeyPair {
  const key = KeyObject.from(keys.privateKey).export({ type: 'sec1', format: 'pem' }).toString();
  return { certificate: `${certificate.toString('pem')}\n`, key };
}

export async function newCredentials(cluster: string): Promise<Credentials> {
  const [serverCa, clientCa] = [await authority(`${cluster}-server-ca`), await authority(`${cluster}-client-ca`)];
  const usage = [
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
    new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.clientAuth]),
  ];
  return {
    format: CREDENTIALS_FORMAT.latest,
    id: randomBytes(8).toString('hex'),
    serverToken: randomBytes(32).toString('hex'),
    serverCa: asPem(serverCa),
    clientCa: asPem(clientCa),
    admin: asPem(await issue('O=system:masters, CN=fleetwright-admin', usage, clientCa)),
  };
}
