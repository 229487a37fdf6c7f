// Rule 1: the readiness gate, and making a host that has passed it a member.
import prettyMs from 'pretty-ms';
import { Failure } from '../../contract/failures.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import { ANNOTATION } from '../../contract/stored/annotations.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { capped, qualified } from '../../contract/text/words.ts';
import { voteFault } from '../../domain/control-plane/members.ts';
import { pendingPlans, upgradePods } from '../../domain/disruption/system-upgrade.ts';
import { withoutCordon } from '../../domain/host/boot.ts';
import { wrongVersion } from '../../domain/host/drift.ts';
import { assertOurHost, cordonOf, isAlive, isEstablished, isJoining, isNodeOf } from '../../domain/host/hosts.ts';
import {
  extendReadyPeriod,
  type Hints,
  isIgnored,
  nodeFaults,
  notJoined,
  type ReadinessFacts,
  readinessOf,
  type ReadyPeriod,
} from '../../domain/host/readiness.ts';
import type { Server } from '../../domain/objects/cloud.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { untilNoConflict } from '../../http/conflict.ts';
import { CSI_NODES, WORKLOADS } from '../../kubernetes/kinds.ts';
import { changesOfNode, changesOfPodsOn } from '../../kubernetes/kube.ts';
import { voteFaults } from '../control-plane/quorum.ts';
import { changeCount } from '../count.ts';
import { applyNodeSettings, updateNode } from '../inline-steps.ts';
import { type HostView, LockedHost } from '../locks/owned.ts';
import { lookUpHost, lookUpNode, lookUpServer } from '../observe/host.ts';
import { readUpgradePlans } from '../observe/maintenance.ts';
import type { Context } from '../runtime/context.ts';
import { blocked, DONE, type Probe, type ProbeResult } from '../runtime/waiting.ts';
import { revokeJoinToken } from './join-token.ts';

const SHARED_MS = 1000;
const STEADY_POLL_MS = 3000;

/** Read once for all hosts that are at the gate. */
function clusterFacts({
  kube,
}: Context): Promise<Pick<ReadinessFacts, 'daemonSets' | 'csiNodes'> & { established: Node[] }> {
  return kube.shared('readiness', SHARED_MS, async (shared) => {
    const [daemonSets, csiNodes, nodes] = await Promise.all([
      shared.list(WORKLOADS.DaemonSet),
      shared.list(CSI_NODES),
      shared.nodes(),
    ]);
    return { daemonSets, csiNodes, established: nodes.filter(isEstablished) };
  });
}

export async function awaitReady(context: Context, args: { host: string }, checkpoint: unknown): Promise<Probe<null>> {
  const host = await LockedHost.open(context, args.host);
  const { stable } = host.spec.timeouts;
  const name = host.nodeName;
  const watch = [changesOfNode(name), changesOfPodsOn(name)];
  const { operation } = host.journal;
  let readyPeriod = checkpoint as ReadyPeriod | undefined;
  let mayFetchServerToken = isControlPlanePool(host.pool);

  /** Without a provider ID, only the server's addresses tell that a Node of this name is this server's. */
  async function isThisServer(node: Node): Promise<boolean> {
    if (context.provider.servers.idOf(node) !== undefined || readyPeriod) return true;
    const server = await lookUpServer(context, host);
    return server !== undefined && isNodeOf(node, server);
  }

  async function unmetOn(node: Node, hints: Hints): Promise<string[]> {
    const early = nodeFaults(node, hints);
    if (early.length > 0) return early;
    const vote = isControlPlanePool(host.pool) ? await voteFaults(context, node) : [];
    if (vote.length > 0) return vote;
    const [pods, facts] = await Promise.all([context.kube.podsOn(name), clusterFacts(context)]);
    const established = facts.established.filter((other) => other.name !== name);
    const { unmet, warnings } = readinessOf(
      {
        ...facts,
        established,
        node,
        pods,
        pool: host.pool,
        cloudProvider: host.spec.k3s.cloudProvider,
      },
      hints,
    );
    if (unmet.length === 0) context.warn(...warnings.map((warning) => `${name}: ${warning}`));
    return unmet.length > 0 || (await isThisServer(node)) ? unmet : ["its addresses are not the server's"];
  }

  /** A replacement that was bought ahead has passed this gate. When its turn comes, its time as Ready still counts. */
  function earlierPeriod(node: Node, now: number): ReadyPeriod | undefined {
    const transition = node.ready.since;
    const hasPassed = host.snapshot.ahead && ANNOTATION.member in node.annotations && transition !== undefined;
    // A condition's time is cut to seconds.
    return hasPassed ? { since: Math.min(now, transition + 1000), seenAt: now, transition } : undefined;
  }

  /** An upgrade that has begun gets a `timeouts.ready` of its own, however long the host has queued for it. */
  async function isUpgradeUnderWay(): Promise<boolean> {
    const starts = upgradePods(await context.kube.podsOn(name)).map((pod) => pod.created);
    return starts.length > 0 && Date.now() < Math.min(...starts) + host.spec.timeouts.ready;
  }

  /**
   * Waits for system-upgrade-controller to apply its plans to the new host. A plan may be stuck on another node, so at
   * the deadline this only warns.
   */
  async function awaitUpgrades(node: Node, deadline: 'ahead' | 'passed'): Promise<ProbeResult<null>> {
    const pending = pendingPlans(node, await readUpgradePlans(context)).filter((plan) => !isIgnored(plan, host.pool));
    if (pending.length === 0) return DONE;
    const what = `system-upgrade-controller has yet to apply plan ${capped(pending.map(qualified))}`;
    if (deadline === 'ahead' || (await isUpgradeUnderWay())) {
      const pace = { watch, pollMs: STEADY_POLL_MS, manner: 'finishing', memo: readyPeriod } as const;
      return blocked('NodeNotReady', `${name} is ready, but ${what}.`, pace);
    }
    context.warn(`${name} counts as ready, although ${what} after timeouts.ready. It may be drained for that later.`);
    return DONE;
  }

  return async (deadline) => {
    // Labels that a kubelet may not set come first, as a DaemonSet may select by them.
    const node = await untilNoConflict(async () => {
      const found = await lookUpNode(context, host);
      const settled = found?.ready.status ? await applyNodeSettings(host, found, 'joining') : found;
      if (!settled || !operation) return settled;
      if (operation.is !== 'rebuild') return withoutCordon(settled, operation.taints);
      // A run that set out to remove the host, or to rebuild it again, may have cordoned the new Node and stopped. That
      // cordon is lifted only after this gate.
      return cordonOf(settled) ? withoutCordon(settled, []) : settled;
    });
    // A server that has registered has the server token, and its first pods could read the way to that in its user data.
    if (node && mayFetchServerToken) await revokeJoinToken(context, host, host.name);
    mayFetchServerToken &&= !node;
    const unmet = node ? await unmetOn(node, deadline === 'passed' ? 'with-hints' : 'without-hints') : [];
    const now = Date.now();
    const extended =
      node && unmet.length === 0 ? extendReadyPeriod(readyPeriod ?? earlierPeriod(node, now), node, now) : undefined;
    readyPeriod = typeof extended === 'object' ? extended : undefined;
    if (!node) {
      const message = deadline === 'passed' ? notJoined(name, host.pool) : `The Node of ${name} has yet to register.`;
      return blocked('NodeNotReady', message, { watch, pollMs: STEADY_POLL_MS });
    }
    if (!readyPeriod) {
      const why = unmet.length > 0 ? capped(unmet, 3, '; and ') : 'it flapped, or could not be watched';
      const state =
        deadline === 'passed' ? `has not been ready for ${prettyMs(stable)} without a break` : 'is still starting';
      return blocked('NodeNotReady', `${name} ${state}: ${why}.`, {
        watch,
        pollMs: SHARED_MS,
        ...(deadline === 'passed' && (await isUpgradeUnderWay()) && { manner: 'finishing' }),
      });
    }
    const leftMs = readyPeriod.since + stable - now;
    const noVote = isControlPlanePool(host.pool) ? voteFault(node, now) : undefined;
    if (leftMs <= 0 && noVote)
      return blocked('NodeNotReady', `${name} is ready, but ${noVote}.`, {
        watch,
        pollMs: SHARED_MS,
        memo: readyPeriod,
      });
    if (leftMs <= 0) return awaitUpgrades(node, deadline);
    const message = `${name} is ready, and has to stay so for ${prettyMs(stable)}.`;
    return blocked('NodeNotReady', message, {
      watch,
      pollMs: Math.min(leftMs, STEADY_POLL_MS),
      manner: 'finishing',
      memo: readyPeriod,
    });
  };
}

export function assertVersion({ spec }: HostView, server: Server, node: Node | undefined): void {
  const wrong = node && wrongVersion(server, node, spec);
  if (wrong) throw new Failure('NodeNotReady', wrong);
}

export async function admit(context: Context, args: { host: string; count: 'raise' | 'keep' }): Promise<null> {
  const host = await LockedHost.open(context, args.host);
  const { server, node } = await lookUpHost(context, host);
  if (!server || !isAlive(node)) throw new Failure('NodeNotReady', `${host.name} was ready, and no longer is.`);
  assertOurHost(server, node, host);
  assertVersion(host, server, node);
  await revokeJoinToken(context, host, host.name);
  // Raise the count before the label is set. If the run ends between the two, a converge finds a host missing and
  // adopts this one.
  if (args.count === 'raise') await changeCount(context, host, 'raise');
  if (isJoining(server))
    await host.writeProvider(({ servers }) =>
      servers.setLabels(server.id, { ...server.labels, [LABEL.state]: 'member' }),
    );
  await updateNode(context, host, 'member');
  return null;
}
