// Rule 1: what a new host has to show before it counts.
import type { Pool } from '../../contract/spec/pool.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { capped, qualified } from '../../contract/text/words.ts';
import { taintId } from '../../contract/values.ts';
import { k3sRoleOf } from '../bootstrap/input.ts';
import type { CsiNode, KubeObject, Node, Pod, Workload } from '../objects/kubernetes.ts';
import { canRunOn, type Place } from '../objects/selectors.ts';
import { portsOverlap } from '../scheduling/node-filters.ts';
import { NOT_READY_TAINT } from '../scheduling/snapshot.ts';
import { permanentTaintsOf, startupTaintsOf } from './taints.ts';

export const UNINITIALIZED = 'node.cloudprovider.kubernetes.io/uninitialized';

export interface ReadinessFacts {
  node: Node;
  pool: Pool;
  cloudProvider: 'external' | 'none';
  pods: readonly Pod[];
  daemonSets: readonly Workload[];
  csiNodes: readonly CsiNode[];
  /** The cluster's other nodes, less those that are joining too. */
  established: readonly Place[];
}

/** Every host is unready while it boots, so where to look is said only once the gate has failed. */
export type Hints = 'with-hints' | 'without-hints';

function hinted(hints: Hints, fault: string, hint: string): string {
  return hints === 'with-hints' ? `${fault}; ${hint}` : fault;
}

export interface Readiness {
  unmet: string[];
  warnings: string[];
}

export function isIgnored(object: KubeObject, { readiness }: Pool): boolean {
  return readiness.ignore.some((each) => each === qualified(object) || each === object.name);
}

export function notJoined(host: string, pool: Pool): string {
  const { unit } = k3sRoleOf(pool);
  return `${host} has not joined: no Node matches the server. Look at /var/log/cloud-init-output.log and \`journalctl -u ${unit}\` on it, and check that it reaches k3s.server.`;
}

/** What keeps the node from taking pods, going by the Node alone. */
export function nodeFaults(node: Node, hints: Hints = 'with-hints'): string[] {
  const look = `see \`kubectl describe node ${node.name}\``;
  if (!node.ready.status) return [hinted(hints, `it is NotReady (${node.ready.message || 'no reason given'})`, look)];
  if (!node.heartbeat) return [hinted(hints, "its kubelet's heartbeat has stopped", "look at the server's console")];
  return [
    node.unschedulable && hinted(hints, 'it is cordoned', look),
    node.networkUnavailable &&
      hinted(hints, 'its network is unavailable', "look at the CNI and the cloud controller's routes"),
  ].filter((fault) => typeof fault === 'string');
}

export function readinessOf(facts: ReadinessFacts, hints: Hints = 'with-hints'): Readiness {
  const { node, pool } = facts;
  const unmet = nodeFaults(node, hints);
  // Report these alone: every other fault follows from them.
  if (unmet.length > 0) return { unmet, warnings: [] };
  if (
    node.taints.some(({ key }) => key === UNINITIALIZED) ||
    (facts.cloudProvider === 'external' && !node.providerId)
  ) {
    const fault = hinted(
      hints,
      'the cloud controller has not initialized it',
      'look at the log of hcloud-cloud-controller-manager',
    );
    return { unmet: [fault], warnings: [] };
  }
  // Kubernetes gives the first to every new Node, and lifts it a moment after the Node is Ready.
  const startup = [NOT_READY_TAINT, ...startupTaintsOf(pool)].map(taintId);
  const unlifted = node.taints.map(taintId).filter((id) => startup.includes(id));
  if (unlifted.length > 0) unmet.push(`its start-up taints have not been lifted: ${capped(unlifted)}`);
  const declared = [...permanentTaintsOf(pool).map(taintId), ...startup];
  // A PreferNoSchedule taint keeps no pod away, and the autoscaler and kured put them on healthy nodes.
  const stray = node.taints.filter(
    (taint) => taint.effect !== 'PreferNoSchedule' && !declared.includes(taintId(taint)),
  );
  if (stray.length > 0) unmet.push(`it has taints that the spec does not declare: ${capped(stray.map(taintId))}`);
  const [daemons, drivers] = [daemonSetReadiness(facts, hints), driverReadiness(facts, hints)];
  return {
    unmet: [...unmet, ...daemons.unmet, ...drivers.unmet],
    warnings: [...daemons.warnings, ...drivers.warnings],
  };
}

/** Of two DaemonSets on one host port, as ServiceLB makes for two Services, each node runs whichever came first. */
function portConflict(set: Workload, pods: readonly Pod[]): string | undefined {
  for (const pod of pods.filter((each) => !each.finished && each.deleteAt === undefined)) {
    const holder = pod.owners.find(({ kind, uid }) => kind === 'DaemonSet' && uid !== set.uid);
    const taken = set.hostPorts.find((wanted) => pod.hostPorts.some((held) => portsOverlap(wanted, held)));
    if (holder && taken) return `DaemonSet ${qualified({ ...pod, name: holder.name })} holds host port ${taken.port}`;
  }
  return undefined;
}

function daemonSetReadiness({ node, pool, pods, daemonSets, established }: ReadinessFacts, hints: Hints): Readiness {
  const result: Readiness = { unmet: [], warnings: [] };
  for (const set of daemonSets) {
    const pod = pods.find((each) => each.owners.some((owner) => owner.uid === set.uid));
    if (pod?.ready || set.deleteAt !== undefined || !(pod || canRunOn(set, node))) continue;
    const name = qualified(set);
    const fault = `DaemonSet ${name} has no ready pod on it`;
    // Only established nodes count as evidence: fifty hosts that start together all lack the pod at first.
    const failsEverywhere =
      set.observedGeneration >= set.generation &&
      set.available === 0 &&
      established.some((other) => canRunOn(set, other));
    const conflict = pod ? undefined : portConflict(set, pods);
    if (isIgnored(set, pool)) result.warnings.push(`${fault} (ignored).`);
    else if (conflict) result.warnings.push(`${fault}, as ${conflict}.`);
    else if (failsEverywhere) result.warnings.push(`${fault}, nor on any other node.`);
    else
      result.unmet.push(
        hinted(
          hints,
          `${fault}${pod?.waiting ? ` (${pod.waiting})` : ''}`,
          `see \`kubectl describe -n ${set.namespace} ds/${set.name}\``,
        ),
      );
  }
  return result;
}

/** A driver is expected if every member of the pool has it. */
function driverReadiness({ node, pool, csiNodes, established }: ReadinessFacts, hints: Hints): Readiness {
  const drivers = new Map(csiNodes.map((each) => [each.name, each.drivers]));
  const driversOf = ({ name }: { name: string }): string[] => drivers.get(name) ?? [];
  const peers = established.filter((each) => each.labels[LABEL.pool] === node.labels[LABEL.pool]);
  const missing = peers
    .slice(0, 1)
    .flatMap(driversOf)
    .filter((driver) => peers.every((peer) => driversOf(peer).includes(driver)) && !driversOf(node).includes(driver));
  const fault = (driver: string): string => `CSI driver ${driver} has not registered on it`;
  const ignored = (driver: string): boolean => pool.readiness.ignore.includes(driver);
  return {
    unmet: missing
      .filter((driver) => !ignored(driver))
      .map((driver) => hinted(hints, fault(driver), "look at the driver's node pod")),
    warnings: missing.filter(ignored).map((driver) => `${fault(driver)} (ignored).`),
  };
}

/** How long a host has been ready without a break. Carried from one activity to the next. */
export interface ReadyPeriod {
  since: number;
  seenAt: number;
  /** The Ready condition's last transition, which reveals a flap between two probes. */
  transition?: number | undefined;
}

/** After a longer gap between two probes, the host may have been unready unseen. */
const LONGEST_GAP_MS = 10_000;

export function extendReadyPeriod(
  readyPeriod: ReadyPeriod | undefined,
  node: Node,
  now: number,
): ReadyPeriod | 'broken' {
  if (!readyPeriod) return { since: now, seenAt: now, transition: node.ready.since };
  if (readyPeriod.transition !== node.ready.since || now - readyPeriod.seenAt > LONGEST_GAP_MS) return 'broken';
  return { ...readyPeriod, seenAt: now };
}
