// What the plan knows of the pods and the data on a host.
import type { Problem } from '../../contract/failures.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import { ANNOTATION } from '../../contract/stored/annotations.ts';
import type { InPlaceOperation } from '../../contract/values.ts';
import { optOutsOf } from '../autoscale/opt-outs.ts';
import { lossOf } from '../disruption/data.ts';
import { doNotDisruptReasons } from '../disruption/do-not-disrupt.ts';
import { cannotBeDrained, podsToMove, refusalFor } from '../disruption/drain.ts';
import { hostPathWarnings, judgeHostData, waitsForHost } from '../disruption/host-data.ts';
import { drainScope } from '../disruption/pinned-pods.ts';
import { leavingNodes, obstaclesToRemoval } from '../disruption/relocation.ts';
import type { Claim, Node, Pod } from '../objects/kubernetes.ts';
import type { ClusterState } from '../scheduling/snapshot.ts';

export interface Removal {
  /** What its preflight would refuse. */
  refusal: Problem | undefined;
  warnings: string[];
}

export interface Load {
  pods: number;
  blockers: string[];
  /** Those of the blockers that are do-not-disrupt annotations. */
  holds?: string[];
  /** Whether it, or a pod on it, asks autoscalers to leave it. */
  isOptedOut?: boolean;
  /** What would follow if the host went with no replacement, or for an operation, after the nodes in `ahead`. */
  removal?: (ahead: readonly string[], operation?: InPlaceOperation) => Removal;
}

/** As the preflight of a converge's removal would judge it, which never discards data. */
export function removalOf(input: {
  cluster: ClusterState;
  claims: readonly Claim[];
  node: Node;
  pool: Pool;
  ahead: readonly string[];
  operation?: InPlaceOperation | undefined;
}): Removal {
  const { cluster, claims, node, pool, operation } = input;
  const ahead = [...leavingNodes(cluster.nodes), ...input.ahead];
  const others = cluster.nodes.filter(({ name }) => name !== node.name && !ahead.includes(name));
  const member = ANNOTATION.member in node.annotations;
  const data = judgeHostData(
    cluster.volumes,
    claims,
    { node, pool, member, others, pods: cluster.pods, operation },
    'keep',
  );
  const loss = lossOf(node.name, data);
  if (loss) return { refusal: loss, warnings: [] };
  const pods = cluster.pods.filter((pod) => pod.node === node.name);
  const { movable } = drainScope(node, pods, pool.drain);
  const needPlace = movable.filter((pod) => !waitsForHost(pod, data.kept));
  const fit = obstaclesToRemoval(
    { cluster, node: node.name, pods: needPlace, discarded: [], ahead, operation },
    pool.drain,
  );
  const refusals = [...movable.flatMap((pod) => refusalFor(pod, pool.drain) ?? []), ...fit.refusals];
  return {
    refusal: cannotBeDrained(node.name, refusals),
    warnings: [...data.warnings, ...hostPathWarnings(node.name, pods, pool, operation), ...fit.warnings],
  };
}

/** `pods` are those on the node. */
export function loadOf(
  { node, pool, pods }: { node: Node; pool: Pool | undefined; pods: readonly Pod[] },
  { cluster, claims, now }: { cluster: ClusterState; claims: readonly Claim[]; now: number },
): Load {
  const holds = doNotDisruptReasons(node, pods, now);
  return {
    holds,
    pods: podsToMove(pods).length,
    blockers: holds,
    ...(pool?.autoscale && { isOptedOut: optOutsOf(node, pods).length > 0 }),
    ...(pool && { removal: (ahead, operation) => removalOf({ cluster, claims, node, pool, ahead, operation }) }),
  };
}
