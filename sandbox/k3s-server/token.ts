import { createHash } from 'node:crypto';
import { type KubeAccess, KubeApi } from '../kube/api.ts';

const SECURE_TOKEN = /^K10([\da-f]{64})::(?:([^:]*):)?(.*)$/;
const FETCH_TIMEOUT_MS = 5000;

export function serverTokenOf(ca: string, password: string): string {
  return `K10${hashOf(ca)}::server:${password}`;
}

export function passwordOf(token: string): string {
  return SECURE_TOKEN.exec(token)?.[3] ?? token;
}

/** Why this token lets no server in, or undefined if it does. */
export function refusalOfToken(token: string | undefined, ca: string, password: string): string | undefined {
  if (token === undefined) return 'a token is required to join a cluster';
  const [, caHash] = SECURE_TOKEN.exec(token) ?? [];
  if (caHash !== undefined && caHash !== hashOf(ca)) return "the token's CA hash does not match the cluster's CA";
  return passwordOf(token) === password ? undefined : 'not authorized: the token is not the server token';
}

/** Reads the key `token` of the Secret at `path`. */
export async function fetchServerToken(access: KubeAccess, path: string): Promise<string> {
  const api = new KubeApi(access);
  api.timeoutMs = FETCH_TIMEOUT_MS;
  const { data } = await api.get<{ data?: { token?: string } }>(path).finally(() => api.close());
  if (data?.token === undefined) throw new Error('the Secret has no key token');
  return atob(data.token).trim();
}

function hashOf(ca: string): string {
  return createHash('sha256').update(ca).digest('hex');
}
