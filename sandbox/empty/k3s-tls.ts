// Where k3s gets its certificate authorities, and which names it puts into a server's certificate.
import { filesOf, type NodeSettings } from '../machines/k3s-config.ts';
import type { KeyPair } from '../programs/control-plane.ts';
import { createAuthority, flawOfAuthority } from './certificates.ts';

const TLS_FOLDER = '/var/lib/rancher/k3s/server/tls';

export interface Authorities {
  server: KeyPair;
  client: KeyPair;
}

/** Those in the first server's user data. One that lacks either of its files is made anew. Throws on a bad one. */
export async function authoritiesOf(userData: string): Promise<Authorities> {
  const files = filesOf(userData);
  const load = async (name: string): Promise<KeyPair> => {
    const [cert, key] = ['crt', 'key'].map(
      (ending) => files.findLast(({ path }) => path === `${TLS_FOLDER}/${name}.${ending}`)?.content,
    );
    if (cert === undefined || key === undefined) return createAuthority(`k3s-${name}@${Math.floor(Date.now() / 1000)}`);
    const flaw = flawOfAuthority({ cert, key });
    if (flaw !== undefined) throw new Error(`cannot use ${name}: ${flaw}`);
    return { cert, key };
  };
  return { server: await load('server-ca'), client: await load('client-ca') };
}

export function certificateNames({ name, nodeIps, config }: NodeSettings): string[] {
  const listed = (flag: string): string[] =>
    [config[flag] ?? []].flat().flatMap((item) => (typeof item === 'string' ? item.split(',') : []));
  const [domain = 'cluster.local'] = listed('cluster-domain');
  const service = ['kubernetes', 'kubernetes.default', 'kubernetes.default.svc', `kubernetes.default.svc.${domain}`];
  const host = ['localhost', '127.0.0.1', '::1', name, ...nodeIps, ...listed('node-external-ip')];
  return [...new Set([...service, ...host, ...listed('tls-san')])];
}
