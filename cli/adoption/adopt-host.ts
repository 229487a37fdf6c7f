// Plans an adoption, and carries it out one host at a time.
import type { Apis } from '../../activities/runtime/context.ts';
import { Failure } from '../../contract/failures.ts';
import { CONTROL_PLANE } from '../../contract/names.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import { effectiveSpec } from '../../contract/spec/effective.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { whyNotAdoptable } from '../../domain/adoption/candidates.ts';
import { type Fleet, withHostsCounted } from '../../domain/adoption/count.ts';
import { type HostAdoption, planPoolAdoption } from '../../domain/adoption/host-adoption.ts';
import { type Choice, selectHosts, type Selection } from '../../domain/adoption/selection.ts';
import { whyUnmanageable } from '../../domain/control-plane/server-flags.ts';
import { nodeChanges } from '../../domain/host/in-place.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { withAdoptedHost } from '../../domain/plan/adopted-hosts.ts';
import type { Journals } from '../../domain/pool/count.ts';
import { specOf } from '../../domain/pool/record.ts';
import { untilNoConflict } from '../../http/conflict.ts';
import { NODES } from '../../kubernetes/kinds.ts';
import { changeRecord } from '../../state/store.ts';
import { discover } from '../access.ts';

export interface Adoption {
  selection: Selection;
  hostAdoptions: HostAdoption[];
  warnings: string[];
}

async function readJournals({ store }: Apis): Promise<Journals> {
  return (await store.listLocks()).locks.flatMap(({ state: { subject, journal } }) =>
    journal ? [{ host: subject, journal }] : [],
  );
}

export async function planAdoption(apis: Apis, spec: Spec, choice: Choice): Promise<Adoption> {
  const seen = await discover(apis);
  const journals = await readJournals(apis);
  const selection = selectHosts(seen, spec, choice);
  const pools = await Promise.all(
    Object.entries(effectiveSpec(spec).pools)
      .filter(([name]) => selection.chosen.some(({ pool }) => pool === name))
      .map(async ([name, pool]) =>
        planPoolAdoption({
          seen,
          spec,
          selection,
          name,
          pool,
          journals,
          images: await apis.provider.project.images(pool.image),
        }),
      ),
  );
  const hostAdoptions = pools.flatMap((pool) => pool.hostAdoptions);
  const member = hostAdoptions.find(({ action, settings }) => action === 'adopt' && isControlPlanePool(settings.pool));
  if (member) await assertCouldReplace(apis, { spec, pool: member.settings.pool }, selection, seen.nodes);
  // All of them together, so that a limit does not stop the adoption half-way.
  if (seen.record)
    await countHosts(apis, seen.record, hostAdoptions, { ...seen, journals, identity: selection.identity });
  return { selection, hostAdoptions, warnings: pools.flatMap((pool) => pool.warnings) };
}

/** Before any label is written, since mending `k3sConfig` afterwards would replace every member. */
async function assertCouldReplace(
  { provider }: Apis,
  wanted: Parameters<typeof whyUnmanageable>[0],
  { members }: Selection,
  nodes: readonly Node[],
): Promise<void> {
  const balancers = await provider.loadBalancers.list();
  const servers = members.map(({ server }) => server);
  // The agent token is the worker's to have, and a plan asks for it.
  const problem = whyUnmanageable(wanted, { nodes, servers, balancers, hasAgentToken: true });
  if (problem) throw new Failure(problem.type, `${problem.message} Nothing was changed.`);
}

async function countHosts(
  { provider }: Apis,
  record: ClusterRecord,
  hostAdoptions: readonly HostAdoption[],
  fleet: Pick<Fleet, 'identity' | 'servers' | 'nodes' | 'journals'>,
): Promise<ClusterRecord> {
  const needsPrices = specOf(record).limits?.monthlyCost !== undefined;
  const [types, prices] = needsPrices
    ? await Promise.all([provider.project.serverTypes(), provider.project.prices()])
    : [[]];
  return withHostsCounted(record, hostAdoptions, { ...fleet, list: { types, prices }, now: Date.now() });
}

/** The server's labels make the host ours. If this stops after them, a repeat or a converge updates the Node. */
export async function adoptHost(
  apis: Apis,
  { selection, hostAdoptions }: Adoption,
  hostAdoption: HostAdoption,
): Promise<void> {
  const { provider, kube, store } = apis;
  const { host, settings, labels, state } = hostAdoption;
  const changed = (how: string): Failure =>
    new Failure('NotOwned', `${host.node.name} has changed since it was listed: ${how}.`);
  const currentNode = async (): Promise<Node> => {
    const node = await kube.node(host.node.name);
    if (node?.uid === host.node.uid) return node;
    throw changed('its Node is gone');
  };

  // Hetzner replaces the whole set of labels, and the operator may have taken a while to confirm.
  const [server, node] = await Promise.all([provider.servers.get(host.server.id), currentNode()]);
  if (!server) throw changed('its server is gone');
  const objection = whyNotAdoptable(
    { ...host, server, node },
    selection.identity,
    selection.network,
    settings.pool.role,
  );
  if (objection) throw changed(objection);

  // First, so that a scheduled converge never finds one host too many.
  // With no record yet, the converge that makes it lists the host.
  // Nor does a record without `controlPlane` count such a host, which its role label keeps out of every converge.
  const isMember = isControlPlanePool(settings.pool);
  const isCountedIn = (record: ClusterRecord): boolean => !isMember || record.spec.controlPlane !== undefined;
  const stored = await store.readRecord();
  if (stored && isCountedIn(stored.record)) {
    await changeRecord(store, async (record) => {
      if (!isCountedIn(record)) return record;
      // A converge or an apply may have taken the pool's room since the plan, or made some.
      const [servers, nodes, journals] = await Promise.all([provider.servers.list(), kube.nodes(), readJournals(apis)]);
      // The members are counted all at once, so that their count is never even.
      const counting = hostAdoptions.filter(
        (each) =>
          each === hostAdoption || each.action === 'mend' || (isMember && each.settings.poolName === CONTROL_PLANE),
      );
      const counted = await countHosts(apis, record, counting, {
        identity: selection.identity,
        servers,
        nodes,
        journals,
      });
      return withAdoptedHost(counted, settings.poolName, server, node);
    });
  }
  if (Object.keys(labels).length > 0) await provider.servers.setLabels(server.id, { ...server.labels, ...labels });
  await untilNoConflict(async () => {
    const current = await currentNode();
    const changes = nodeChanges(current, settings, state);
    if (!changes) return;
    const { taints, ...metadata } = changes;
    await kube.patch(NODES, current, { metadata, spec: { taints } });
  });
}
