// What a k3s server says of etcd. These routes share the API server's port, and take the server token.

import { z } from 'zod';
import { passwordOf } from '../domain/bootstrap/join-token.ts';
import type { EtcdMember } from '../domain/objects/kubernetes.ts';
import { hostOfUrl } from '../domain/objects/url.ts';
import { ApiError, hasCode, hasVerdict } from '../http/api-error.ts';
import type { Kube } from './kube.ts';
import type { KubeRequest } from './transport.ts';

/** When k3s cannot ask etcd, older releases answer with their own member alone, and without its ID. */
const memberList = z
  .object({
    members: z
      .array(
        z.object({
          ID: z.number(),
          name: z.string().default(''),
          peerURLs: z.tuple([z.url()], z.string()),
          isLearner: z.boolean().default(false),
        }),
      )
      .min(1),
  })
  .transform(({ members }) =>
    members.map(({ name, peerURLs: [peer], isLearner }): EtcdMember => ({ name, address: hostOfUrl(peer), isLearner })),
  );

async function sendAsServer<T>(kube: Kube, token: string, request: KubeRequest, schema: z.ZodType<T>): Promise<T> {
  try {
    return await kube.send({ ...request, basicAuth: { username: 'server', password: passwordOf(token) } }, schema);
  } catch (error) {
    if (hasCode(error, 'HTTP 404'))
      throw new ApiError(
        'refused',
        `The kubeconfig's address does not serve k3s's ${request.path}, as a server's own port does`,
      );
    if (!hasVerdict(error, 'denied') && !hasCode(error, 'HTTP 401', 'HTTP 403')) throw error;
    throw new ApiError('denied', `k3s refused the worker's server token for ${request.path}`);
  }
}

export function etcdMembers(kube: Kube, token: string): Promise<EtcdMember[]> {
  return sendAsServer(kube, token, { method: 'GET', path: '/db/info' }, memberList);
}

/** The server that answers saves it on its own disk, and sends it to S3 if it is set up to. */
export async function saveSnapshot(kube: Kube, token: string, prefix: string): Promise<void> {
  const request = { method: 'POST', path: '/db/snapshot', body: { operation: 'save', name: [prefix] } } as const;
  await sendAsServer(kube, token, request, z.object({ created: z.array(z.string()).min(1) }));
}
