// Finds out how the API is reached, and where the workers run.

import { lookup } from 'node:dns/promises';
import { hostname } from 'node:os';
import { activityInfo } from '@temporalio/activity';
import { Failure } from '../../contract/failures.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { type Access, apiBalancer, defaultJoinAddress } from '../../domain/control-plane/access.ts';
import { isHealthy, isJoining, nodeFinder } from '../../domain/host/hosts.ts';
import { hostOfUrl } from '../../domain/objects/url.ts';
import { PODS } from '../../kubernetes/kinds.ts';
import type { HostView } from '../locks/owned.ts';
import type { Context } from '../runtime/context.ts';
import { controlPlaneServers } from './observe.ts';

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

export async function joinAddressFor(context: Context, host: HostView): Promise<string> {
  const { spec, snapshot, journal, identity, name } = host;
  if (spec.k3s.server) return spec.k3s.server;
  const [balancers, servers, nodes] = await Promise.all([
    context.provider.loadBalancers.list(),
    controlPlaneServers(context, identity),
    context.kube.nodes(),
  ]);
  const nodeOf = nodeFinder(nodes);
  const serving = servers.filter(
    (server) =>
      server.name !== name &&
      !isJoining(server) &&
      isHealthy({ server: { is: 'present', value: server }, node: nodeOf(server) }),
  );
  // The host that is replaced comes last. It stays until the new one has joined.
  const members = serving.toSorted((a, b) => Number(a.id === journal.replaces) - Number(b.id === journal.replaces));
  const address = defaultJoinAddress(apiBalancer(spec, balancers), members, snapshot.network.id);
  if (address) return address;
  throw new Failure(
    'InvalidSpec',
    'No ready control-plane host has an address in the network, so the spec needs k3s.server.',
  );
}
