// The wait decides again and again, and asks Hetzner only when Kubernetes shows that the answer may have changed. No step
// is taken on such an observation: planScaling makes its own.
import { ANNOTATION } from '../../contract/stored/annotations.ts';
import { digest } from '../../contract/stored/digest.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { factsUnder } from '../../domain/plan/limits.ts';
import type { HostLock, Observation } from '../../domain/plan/types.ts';
import { freezesIn } from '../../domain/pool/freeze.ts';
import { stateOf, withState } from '../../domain/pool/record.ts';
import { currentPoolName } from '../../domain/pool/rename.ts';
import type { StoredRecord } from '../../state/store.ts';
import { pausedBy } from '../locks/pause.ts';
import type { ObservedCluster } from '../observe/cluster.ts';
import { observeLocks } from '../observe/locks.ts';
import type { Connection, Context } from '../runtime/context.ts';
import { observeForScaling } from './observe.ts';

/** Hosts that join together would otherwise cost one observation each. */
const LEAST_AGE_MS = 3000;
/** An image that is published, or a server that can be read again, changes nothing in Kubernetes. */
const RETRY_MS = 5 * 60_000;

/** Shared by the activities of a worker, so that a new report costs no request to Hetzner. */
const latest = new WeakMap<Connection, ObservedCluster>();

/** The parts of Kubernetes that change with a server. */
function fingerprint(record: ClusterRecord | undefined, nodes: readonly Node[], locks: readonly HostLock[]): string {
  const pools = Object.entries(record?.pools ?? {}).map(([name, state]) => [
    name,
    { ...state, autoscaling: undefined },
  ]);
  const hosts = nodes.map(
    ({ uid, ready, annotations }) => `${uid} ${ready.status} ${ANNOTATION.member in annotations}`,
  );
  return digest([
    { ...record, pools },
    hosts.sort(),
    locks.map(({ host, journal }) => `${host} ${journal.stage}`).sort(),
  ]);
}

export function rememberObservation({ connection }: Context, observed: ObservedCluster): void {
  latest.set(connection, observed);
}

/** Undefined if it is too soon to ask Hetzner again, and the last answer no longer holds. */
export async function currentObservation(
  context: Context,
  stored: StoredRecord,
  urgency: 'now' | 'may-wait',
): Promise<ObservedCluster | undefined> {
  const last = latest.get(context.connection);
  if (last) {
    const [nodes, leases, paused] = await Promise.all([context.kube.nodes(), observeLocks(context), pausedBy(context)]);
    const { cluster, facts } = last;
    const { hosts, createsBlocked, locks } = facts.observation;
    const now = Date.now();
    const isIncomplete = createsBlocked.size > 0 || hosts.some(({ server }) => server.is === 'unknown');
    const isSame =
      fingerprint(cluster.stored?.record, cluster.nodes, locks) === fingerprint(stored.record, nodes, leases.locks);
    if (isSame && !(isIncomplete && now - facts.now > RETRY_MS)) {
      const byUid = new Map(nodes.map((node) => [node.uid, node]));
      const record = Object.keys(facts.spec.pools).reduce(
        (each, pool) => withState(each, pool, () => ({ autoscaling: stateOf(stored.record, pool).autoscaling })),
        last.record,
      );
      const observation: Observation = {
        ...facts.observation,
        hosts: hosts.map((host) => ({ ...host, node: byUid.get(host.node?.uid ?? '') })),
        locks: leases.locks.map((lock) => ({ ...lock, pool: currentPoolName(record, lock.pool) })),
        unreadableLeases: leases.unreadableLeases,
        busy: leases.settling,
        pausedBy: paused,
        freezes: freezesIn(record, now),
      };
      return { ...last, record, facts: factsUnder(record, { observation, now }) };
    }
    if (urgency === 'may-wait' && now - facts.now < LEAST_AGE_MS) return undefined;
  }
  const observed = await observeForScaling(context);
  rememberObservation(context, observed);
  return observed;
}
