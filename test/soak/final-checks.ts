// What has to be true once the faults have stopped and the cluster has converged.
import { isReady } from '../../sandbox/kube/objects.ts';
import type { Violation } from '../harness/observer.ts';
import { EXCLUDED } from '../harness/scenes.ts';
import { CONTROL_PLANE_POOL, desiredCount, HOST_LABEL, isOurs, POOL_LABEL, type World } from '../harness/world.ts';
import { VOLUMES } from './cluster.ts';
import type { History } from './history.ts';

const difference = (these: string[], those: string[]) => these.filter((name) => !those.includes(name));
const violations = (of: Violation['of'], what: string, names: string[]): Violation[] =>
  names.length > 0 ? [{ of, message: `${what}: ${names.join(', ')}` }] : [];

/** The observer's `checkOrphans` adds the volumes that no server ever had. */
export async function leaks(world: World): Promise<Violation[]> {
  const { cloud, kube } = world;
  const [{ servers, tokens, leases }, record, allNodes, jobs, voters] = await Promise.all([
    world.inventory(),
    world.record(),
    kube.list('Node'),
    kube.list('Job', { namespace: 'fleetwright' }),
    world.etcd?.members(),
  ]);
  const nodes = allNodes.filter((node) => isOurs(world.serverOf(node)?.labels) || !world.serverOf(node));
  const named = (objects: { metadata: { name: string } }[]) => objects.map(({ metadata }) => metadata.name);
  const pools = [
    ...new Set([...Object.keys(record!.spec!.pools), ...world.servers().map(({ labels }) => labels[POOL_LABEL])]),
  ];
  const wrongSize = pools.filter((pool) => world.servers(pool).length !== desiredCount(record, pool));
  const marked = nodes.filter(
    ({ metadata: { labels = {}, annotations = {} }, spec }) =>
      spec?.unschedulable ||
      EXCLUDED in labels ||
      'fleetwright/cordon' in annotations ||
      spec?.taints?.some(({ key }) => !/control-plane|CriticalAddonsOnly/.test(key)),
  );
  const ownerless = cloud.volumes
    .all()
    .filter(({ labels }) => labels['fleetwright/reclaim-policy'] === 'Delete' && !servers.includes(labels[HOST_LABEL]));
  const emptyGroups = cloud.placementGroups.all().filter((group) => group.servers.size === 0);
  const members = world.servers(CONTROL_PLANE_POOL).map(({ name }) => name);
  const healthy = voters?.filter(({ isHealthy, isLearner }) => isHealthy && !isLearner).map(({ node }) => node) ?? [];
  return [
    ...violations('leak', 'pools with more or fewer servers than they want', wrongSize),
    ...violations('leak', 'servers without a Ready Node', difference(servers, named(nodes.filter(isReady)))),
    ...violations('leak', 'Nodes without a server', difference(named(nodes), servers)),
    ...violations('leak', 'Nodes with a cordon or a taint', named(marked)),
    ...violations('leak', 'join tokens', tokens),
    ...violations('leak', 'Leases', leases),
    ...violations('leak', 'Jobs that still run', named(jobs.filter(({ status }) => status?.active))),
    ...violations(
      'leak',
      'Delete volumes without a server',
      ownerless.map(({ name }) => name),
    ),
    ...violations(
      'leak',
      'empty placement groups',
      emptyGroups.map(({ name }) => name),
    ),
    ...violations('leak', 'etcd members without a server', difference(voters?.map(({ node }) => node) ?? [], members)),
    ...violations('quorum', 'servers that are no healthy voters', difference(members, healthy)),
  ];
}

/** Each host that was ever a member has left its Retain volume, and each that still is has all of its own. */
export function lostVolumes(world: World, { moments }: History): Violation[] {
  const { volumes } = world.cloud;
  const everMembers = moments.flatMap(({ servers }) =>
    servers.filter(({ labels }) => labels[POOL_LABEL] === 'web' && labels['fleetwright/state'] === 'member'),
  );
  const had = new Map(everMembers.flatMap(({ name, volumes }) => volumes.map((id) => [id, name])));
  const kept = new Set(
    [...had].filter(([id]) => volumes.get(id)?.labels['fleetwright/volume'] === 'data').map(([, name]) => name),
  );
  const lacking = world.servers('web').filter(({ id }) => {
    const attached = volumes.all().filter(({ server, labels }) => server === id && isOurs(labels));
    return attached.length !== VOLUMES.length;
  });
  return [
    ...violations('volume', 'hosts whose Retain volume is gone', difference([...new Set(had.values())], [...kept])),
    ...violations(
      'volume',
      'hosts that lack a volume',
      lacking.map(({ name }) => name),
    ),
  ];
}

/** The autoscaler owes the pod of `jobs` a host, unless the limit forbids it. */
export async function podsWithoutHosts(world: World): Promise<Violation[]> {
  const [pods, record] = await Promise.all([
    world.kube.list('Pod', { labelSelector: 'app in (app,jobs)' }),
    world.record(),
  ]);
  const isFull = world.servers().length >= record!.spec!.limits.hosts;
  const waiting = pods.filter((pod) => !isReady(pod) && !(isFull && pod.metadata.labels!.app === 'jobs'));
  return violations(
    'progress',
    'pods that are not ready',
    waiting.map(({ metadata }) => metadata.name),
  );
}
