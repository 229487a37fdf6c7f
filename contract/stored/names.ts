// The names that fleetwright gives to what it creates.
import { digest } from './digest.ts';
import type { LockKind } from './lock.ts';

export const HOME_NAMESPACE = 'kube-system';

/** Holds the server token while a control-plane host joins. rbac.yaml lets the group of its bootstrap token read it. */
export const SERVER_TOKEN_SECRET = { namespace: HOME_NAMESPACE, name: 'fleetwright-server-token' } as const;
export const JOINING_SERVERS_ROLE = 'fleetwright-joining-servers';
export const JOINING_SERVERS_GROUP = 'system:bootstrappers:fleetwright:control-plane';

/** That of the worker in rbac.yaml. Upgrade Jobs run there, and by default hooks. */
export const WORKER_NAMESPACE = 'fleetwright';

/** Hetzner's add-ons read their token from it. */
export const HCLOUD_SECRET = 'hcloud';

export function leaseName(kind: LockKind, subject: string): string {
  return `fleetwright-${kind}-${kind === 'statefulset' ? digest(subject) : subject.toLowerCase()}`;
}

/** The same seed gives the same name, so a repeated step names no second host. Seeds are never reused. */
export function hostName(cluster: string, pool: string, seed: unknown): string {
  return `${cluster}-${pool}-${digest(seed, 7)}`;
}

/** Whether `hostName` could have made this name. */
export function isHostNameOf(cluster: string, pool: string, name: string): boolean {
  const prefix = `${cluster}-${pool}-`;
  return name.startsWith(prefix) && /^[\da-f]{7}$/.test(name.slice(prefix.length));
}

/** The public half of a host's join token. Kubernetes wants six characters of [a-z0-9]. */
export function tokenId(host: string): string {
  return Number.parseInt(digest(host, 12), 16).toString(36).padStart(6, '0').slice(-6);
}
