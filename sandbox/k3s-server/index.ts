import { setTimeout as sleep } from 'node:timers/promises';
import type { LoadBalancer, Server, Target } from '../hetzner/index.ts';
import type { Adoption } from '../machines/adoption.ts';
import { readUserData } from '../machines/k3s-config.ts';
import type { Machines } from '../machines/machines.ts';
import type { World } from '../machines/world.ts';
import { API_PORT, CLUSTER, JOIN_IP } from '../names.ts';
import { startForwarder } from '../programs/forwarder.ts';
import { LOOPBACK } from '../programs/ports.ts';
import type { ReplicatedControlPlane } from './cluster.ts';
import * as hosts from './hosts.ts';
import { K3sServers } from './servers.ts';
import { passwordOf } from './token.ts';
import { voterCondition } from './voter-conditions.ts';

/** A write that reaches a follower just as the leader dies is lost, and etcd says so only after many seconds. */
export const REQUEST_TIMEOUT_MS = 3000;
const START_TIMEOUT_MS = 60_000;

/** The control-plane machines of a sandbox with embedded etcd. */
export interface EmbeddedEtcd {
  servers: K3sServers;
  loadBalancer: LoadBalancer;
  /** The loopback URL that plays the load balancer's port 6443. */
  url: string;
  spec: hosts.ControlPlaneSpec;
}

/** Gives each member of the control plane's etcd a server and a Node, behind a load balancer. It ends with `machines`. */
export async function startServers(
  plane: ReplicatedControlPlane,
  machines: Machines,
  options: hosts.HostOptions & { version: string; token: string },
): Promise<EmbeddedEtcd> {
  const { world } = machines;
  const founders = plane.etcd.members;
  const spec = hosts.controlPlaneSpec(founders.length, options);
  const servers = new K3sServers(world, plane, { password: passwordOf(options.token), config: spec.k3sConfig });
  world.servers = servers;
  await servers.snapshots.defineKind();

  const { loadBalancers, networks } = world.cloud;
  const services = [{ listenPort: API_PORT, destinationPort: API_PORT }];
  const loadBalancer = loadBalancers.create({ name: hosts.LOAD_BALANCER, services });
  loadBalancers.attach(loadBalancer, networks.require(CLUSTER), { ip: JOIN_IP });
  loadBalancer.isListening = (server) => servers.portOf(server) !== undefined;
  const forwarder = await startForwarder(() => {
    const target = servers.routing.nextTarget(loadBalancer);
    return target && servers.portOf(target);
  });
  world.signal.addEventListener('abort', () => forwarder.close());

  const labels = options.targets === 'label_selector' ? hosts.TARGET_LABELS : {};
  const added = founders.map(({ host }, index) =>
    world.cloud.addServer({ ...hosts.initialServer(spec, host, { ...options, index }), labels }),
  );
  for (const target of targetsFor(added, options)) loadBalancers.addTarget(loadBalancer, target);
  await Promise.all(added.map((server) => machines.adopt(server, readUserData(server.userData) as Adoption)));
  await untilVoting(world, added, async () => servers.conditions.report(await plane.etcd.list()));
  world.api.timeoutMs = REQUEST_TIMEOUT_MS;
  return { servers, loadBalancer, url: `https://${LOOPBACK}:${forwarder.port}`, spec };
}

function targetsFor(servers: Server[], { targets }: hosts.HostOptions): Target[] {
  return targets === 'label_selector'
    ? [{ type: 'label_selector', selector: `role=${hosts.TARGET_LABELS.role}`, usePrivateIp: true }]
    : servers.map(({ id }) => ({ type: 'server', server: id, usePrivateIp: true }));
}

/** Reports at once, as the next tick may be 15 s away. */
async function untilVoting({ nodes }: World, servers: Server[], report: () => Promise<void>): Promise<void> {
  for (const deadline = Date.now() + START_TIMEOUT_MS; Date.now() < deadline; await sleep(50)) {
    if (servers.every(({ name }) => voterCondition(nodes.get(name))?.reason === 'MemberNotLearner')) return;
    await report().catch(() => {});
  }
  throw new Error('The Nodes of the control plane did not get the condition EtcdIsVoter.');
}
