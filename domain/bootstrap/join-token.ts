// k3s's secure token, `K10<hash of the CA>::<credential>`. With it, an agent checks the server before it tells its secret.
import { createHash, X509Certificate } from 'node:crypto';
import { Failure } from '../../contract/failures.ts';

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
const BOOTSTRAP_TOKEN = /^[a-z0-9]{6}\.[a-z0-9]{16}$/;

/** `caPem` must be the cluster's bundle byte for byte: its last newline counts. */
export function secureToken(caPem: string, credential: string): string {
  const [first, ...others] = certificatesIn(caPem);
  // k3s hashes the root of a chain, so that intermediates can be renewed, and in any other case the whole file.
  const hashed = (others.length > 0 && rootOf(first, others)?.raw) || caPem;
  return `K10${createHash('sha256').update(hashed).digest('hex')}::${credential}`;
}

/** The token from the worker's settings, in the secure form. */
export function staticToken(caPem: string, configured: string): string {
  const token = configured.trim();
  if (token.startsWith('K10')) return token;
  // An agent always signs in as `node`, also with the server's password.
  return secureToken(caPem, BOOTSTRAP_TOKEN.test(token) ? token : `node:${token}`);
}

/** The server token from the worker's settings, in the secure form. */
export function serverToken(caPem: string, configured: string): string {
  return secureToken(caPem, `server:${passwordOf(configured)}`);
}

/** Of a token in either form. */
export function passwordOf(token: string): string {
  return token.trim().replace(/^K10[\da-f]*::[^:]*:/, '');
}

function certificatesIn(pem: string): [X509Certificate, ...X509Certificate[]] {
  try {
    const [first = '', ...others] = pem.match(CERTIFICATE) ?? [];
    return [new X509Certificate(first), ...others.map((block) => new X509Certificate(block))];
  } catch {
    throw new Failure('ObservationFailed', "The cluster's CA bundle holds no readable certificate.");
  }
}

function rootOf(certificate: X509Certificate, candidates: X509Certificate[]): X509Certificate | undefined {
  const issuer = candidates.find((candidate) => signed(candidate, certificate));
  if (!issuer || signed(issuer, issuer)) return issuer;
  const rest = candidates.filter((candidate) => candidate !== issuer);
  return rootOf(issuer, rest);
}

function signed(issuer: X509Certificate, certificate: X509Certificate): boolean {
  return certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);
}
