import { createHash } from 'node:crypto';
import type { Server } from '../hetzner/index.ts';
import { tolerate } from '../kube/api.ts';
import type { NodeSettings } from './k3s-config.ts';
import type { World } from './world.ts';

const SECURE_TOKEN = /^K10([\da-f]{64})::(node:.+|[a-z\d]{6}\.[a-z\d]{16})$/;

export interface JoinRules {
  /** What `server` has to say, unless there is embedded etcd. It is only compared, never dialled. */
  joinAddress?: string;
  agentToken: string;
}

/** Why k3s would turn this agent away, or undefined if it may join. The real API server judges a bootstrap token. */
export async function refusalToJoin(
  { api, servers }: World,
  rules: JoinRules,
  from: Server,
  { server, token = '' }: NodeSettings,
): Promise<string | undefined> {
  const answers = servers?.answersAt(server ?? '', from) ?? (server ?? '').replace(/\/$/, '') === rules.joinAddress;
  if (!answers) return `no k3s server answers at ${server ?? '(none)'}`;
  if (token === rules.agentToken) return undefined;

  const [, caHash, credential] = SECURE_TOKEN.exec(token) ?? [];
  if (credential === undefined) return 'the token is neither the agent token nor in the secure form';
  if (caHash !== createHash('sha256').update(api.access.ca).digest('hex')) {
    return "the token's CA hash does not match the cluster's CA";
  }
  if (credential === `node:${rules.agentToken}`) return undefined;

  const review = await api
    .send<{ status: { userInfo: { groups: string[] } } }>('POST', '/apis/authentication.k8s.io/v1/selfsubjectreviews', {
      headers: { authorization: `Bearer ${credential}` },
      body: { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' },
    })
    .catch(tolerate(401));
  return review?.status.userInfo.groups.includes('system:bootstrappers')
    ? undefined
    : 'the token does not authenticate';
}
