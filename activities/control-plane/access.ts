// Finds out how the API is reached, and where the workers run.

import { lookup } from 'node:dns/promises';
import { hostname } from 'node:os';
import { activityInfo } from '@temporalio/activity';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { apiUrl } from '../../domain/cluster/kubeconfig.ts';
import type { Access } from '../../domain/control-plane/access.ts';
import type { Server } from '../../domain/objects/cloud.ts';
import { hostOfUrl } from '../../domain/objects/url.ts';
import { PODS } from '../../kubernetes/kinds.ts';
import type { HostView } from '../locks/owned.ts';
import type { Context } from '../runtime/context.ts';

/** An idle worker polls once a minute. Temporal goes on listing a dead one for five. */
const POLLING_MS = 75_000;
const ACTIVITY_TASK_QUEUE = 2;

async function addressesBehind(context: Context, url: string | undefined, what: string): Promise<string[]> {
  if (!url) return [];
  try {
    return (await lookup(hostOfUrl(url), { all: true })).map(({ address }) => address);
  } catch {
    context.warn(
      `The worker cannot resolve ${what}. If that names one control-plane host, it stops working with that host.`,
    );
    return [];
  }
}

/** A worker's identity is `PID@HOST`, and a pod's host name is its own name. */
async function workerPlaces({ temporal, kube }: Context): Promise<string[]> {
  const { pollers } = await temporal.workflowService.describeTaskQueue({
    namespace: temporal.options.namespace,
    taskQueue: { name: activityInfo().taskQueue },
    taskQueueType: ACTIVITY_TASK_QUEUE,
  });
  const polling = pollers
    .filter(({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds ?? 0) * 1000 < POLLING_MS)
    .flatMap(({ identity }) => /@([\w.-]+)$/.exec(identity ?? '')?.[1] ?? []);
  const placeOf = async (name: string): Promise<string> =>
    (await kube.list(PODS, { fields: { 'metadata.name': name } }))[0]?.node ?? name;
  return Promise.all([...new Set([hostname(), ...polling].map((name) => name.toLowerCase()))].map(placeOf));
}

export async function observeAccess(context: Context, { k3s }: Spec): Promise<Access> {
  const [kubeconfig, join, workers, balancers] = await Promise.all([
    addressesBehind(context, context.connection.kube.transport.server, "its kubeconfig's server"),
    addressesBehind(context, k3s.server, 'k3s.server'),
    workerPlaces(context),
    context.provider.loadBalancers.list(),
  ]);
  return { kubeconfig, join, workers, balancers };
}

/** Before a member stops. */
export function moveAwayFrom({ connection }: Context, { pool }: HostView, server: Server | undefined): void {
  if (isControlPlanePool(pool)) connection.kube.transport.moveAwayFrom(server?.publicIpv4 && apiUrl(server.publicIpv4));
}
