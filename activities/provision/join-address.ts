// Where a new host joins, in a spec that leaves `k3s.server` out.
import { Failure } from '../../contract/failures.ts';
import { apiBalancer, defaultJoinAddress } from '../../domain/control-plane/access.ts';
import type { LoadBalancer } from '../../domain/disruption/load-balancers.ts';
import { isHealthy, isJoining, nodeFinder } from '../../domain/host/hosts.ts';
import { controlPlaneServers } from '../control-plane/observe.ts';
import type { HostView } from '../locks/owned.ts';
import type { Context } from '../runtime/context.ts';

const SHARED_MS = 5000;

/** Otherwise each host of a batch would cost a request of Hetzner's quota. */
function sharedBalancers({ kube, connection }: Context): Promise<LoadBalancer[]> {
  return kube.shared('load balancers', SHARED_MS, () => connection.provider.open().loadBalancers.list());
}

export async function joinAddressFor(context: Context, host: HostView): Promise<string> {
  const { spec, snapshot, journal, identity, name } = host;
  if (spec.k3s.server) return spec.k3s.server;
  const balancers = spec.controlPlane?.loadBalancer ? await sharedBalancers(context) : [];
  const atBalancer = defaultJoinAddress(apiBalancer(spec, balancers), [], snapshot.network.id);
  if (atBalancer) return atBalancer;

  const [servers, nodes] = await Promise.all([controlPlaneServers(context, identity), context.kube.nodes()]);
  const nodeOf = nodeFinder(nodes);
  const serving = servers.filter(
    (server) =>
      server.name !== name &&
      !isJoining(server) &&
      isHealthy({ server: { is: 'present', value: server }, node: nodeOf(server) }),
  );
  // The host that is replaced comes last. It stays until the new one has joined.
  const members = serving.toSorted((a, b) => Number(a.id === journal.replaces) - Number(b.id === journal.replaces));
  const address = defaultJoinAddress(undefined, members, snapshot.network.id);
  if (address) return address;
  throw new Failure(
    'InvalidSpec',
    'No ready control-plane host has an address in the network, so the spec needs k3s.server.',
  );
}
