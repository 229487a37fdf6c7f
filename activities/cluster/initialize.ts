// From a first server that runs to a cluster that other hosts can join, and the end of a creation.
import type { CreationRequest } from '../../contract/activities/cluster.ts';
import type { Waits } from '../../contract/activities/index.ts';
import { Failure } from '../../contract/failures.ts';
import { CLOUD_CONTROLLER_CHART } from '../../contract/spec/created.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import type { Holder } from '../../contract/stored/lock.ts';
import {
  HOME_NAMESPACE,
  JOINING_SERVERS_GROUP,
  JOINING_SERVERS_ROLE,
  SERVER_TOKEN_SECRET,
  WORKER_NAMESPACE,
} from '../../contract/stored/names.ts';
import { balancerChanges } from '../../domain/cluster/configuration.ts';
import { advertisedUrl } from '../../domain/cluster/kubeconfig.ts';
import { controlPlaneNodes } from '../../domain/control-plane/members.ts';
import { controlPlaneSelector, hasControlPlaneRole, isJoining } from '../../domain/host/hosts.ts';
import { nodeFaults, UNINITIALIZED } from '../../domain/host/readiness.ts';
import { lookUp } from '../../http/api-error.ts';
import { untilNoConflict } from '../../http/conflict.ts';
import { HELM_CHARTS } from '../../kubernetes/k3s-kinds.ts';
import { JOBS, NAMESPACES, NODES, ROLE_BINDINGS, ROLES } from '../../kubernetes/kinds.ts';
import { vacateLock } from '../../state/store.ts';
import type { Context } from '../runtime/context.ts';
import { type Blocked, blocked, DONE, type Probe } from '../runtime/waiting.ts';
import { makeChange, withoutLock } from './changes.ts';
import { addOnChanges } from './configure.ts';
import { advanceStage, openCreation } from './infrastructure.ts';
import { lostControlPlane } from './plan-creation.ts';

const API_POLL_MS = 2000;

/**
 * What rbac.yaml makes beside the worker's own rights: the namespace of hooks and upgrades, and the right of a joining
 * server's bootstrap token to read the server token.
 */
async function installOwnObjects({ kube }: Context): Promise<void> {
  const namespace = { name: WORKER_NAMESPACE };
  if (!(await kube.get(NAMESPACES, namespace))) await kube.create(NAMESPACES, { metadata: namespace });

  const metadata = { namespace: HOME_NAMESPACE, name: JOINING_SERVERS_ROLE };
  const apiGroup = 'rbac.authorization.k8s.io';
  const rules = [
    { apiGroups: [''], resources: ['secrets'], resourceNames: [SERVER_TOKEN_SECRET.name], verbs: ['get'] },
  ];
  if (!(await kube.get(ROLES, metadata))) await kube.create(ROLES, { metadata, rules });
  if (await kube.get(ROLE_BINDINGS, metadata)) return;
  await kube.create(ROLE_BINDINGS, {
    metadata,
    roleRef: { apiGroup, kind: 'Role', name: metadata.name },
    subjects: [{ apiGroup, kind: 'Group', name: JOINING_SERVERS_GROUP }],
  });
}

/** An answer proves that it is this cluster: only its servers have a certificate from the worker's own authority. */
export async function awaitApi(context: Context, { spec: written }: CreationRequest): Promise<Probe<null>> {
  const { kube, provider } = context;
  const { spec, own, network } = await openCreation(context, written);
  const servers = (await provider.servers.list(spec.name)).filter(hasControlPlaneRole);
  if (servers.length === 0) throw lostControlPlane(spec.name);
  const joining = servers.find((server) => LABEL.clusterInit in server.labels && isJoining(server));
  const waiting = (message: string): Blocked =>
    blocked('NodeNotReady', message, {
      pollMs: API_POLL_MS,
      advice: `The server's /var/log/cloud-init-output.log says why. Start the run again once it is mended, or run \`fleetwright destroy --confirm ${spec.name}\`.`,
    });

  return async (deadline) => {
    const answer = await lookUp(kube.clusterUid());
    if (answer.is !== 'present') {
      const cause = answer.is === 'unknown' && deadline === 'passed' ? ` ${answer.problem.message}` : '';
      return waiting(`The API does not answer yet.${cause}`);
    }
    const clusterUid = answer.value;
    if (clusterUid !== (own.clusterUid ?? clusterUid))
      throw new Failure(
        'WrongCluster',
        `The API that answers is not that of the cluster ${spec.name} which was begun.`,
      );
    if (joining && !(await kube.get(NODES, { name: joining.name }))) return waiting(`${joining.name} has no Node yet.`);
    if (!(await kube.serves('helm.cattle.io'))) return waiting("k3s's Helm controller has not started yet.");

    await advanceStage(context, own, 'initialized', clusterUid);
    const target = { spec, networkId: network?.id ?? 0, labels: {}, lock: withoutLock(context) };
    await installOwnObjects(context);
    for (const change of await addOnChanges(context, { ...target, clusterUid }))
      await makeChange(context, target, change);
    if (!joining) return DONE;
    // It skips the readiness gate, as it cannot be given up for another. It is replaced before the run ends.
    for (const change of balancerChanges(spec, own.balancer, [joining]))
      if (change.is === 'add-target') await makeChange(context, target, change);
    const labels = { ...joining.labels, [LABEL.clusterUid]: clusterUid, [LABEL.state]: 'member' };
    await provider.servers.setLabels(joining.id, labels);
    return DONE;
  };
}

/** k3s installs each chart with a Job. Those of the spec may need a worker to run on. */
export function awaitAddOns(context: Context, { which }: Waits['awaitAddOns']['args']): Probe<null> {
  const { kube, run } = context;
  const namespace = HOME_NAMESPACE;
  const watch = [{ kind: JOBS, namespace }];
  return async () => {
    const charts = await kube.list(HELM_CHARTS, { namespace, labels: { [LABEL.cluster]: run.cluster } });
    for (const { name } of charts.filter((each) => which === 'all' || each.name === CLOUD_CONTROLLER_CHART)) {
      const job = `helm-install-${name}`;
      if ((await kube.get(JOBS, { namespace, name: job }))?.outcome.is === 'complete') continue;
      const advice = `\`kubectl -n ${namespace} logs job/${job}\` says why. Then start the run again.`;
      return blocked('NodeNotReady', `Chart ${name} is not installed yet.`, { watch, advice });
    }
    if (which === 'all') return DONE;
    // No other host is bought until the cloud controller has shown that it works.
    const nodes = controlPlaneNodes(await kube.nodes());
    const faults = nodes.map((node) => [
      ...nodeFaults(node),
      ...(node.taints.some(({ key }) => key === UNINITIALIZED) ? ['the cloud controller has not initialized it'] : []),
    ]);
    if (faults.some((each) => each.length === 0)) return DONE;
    return blocked('NodeNotReady', `${nodes[0]?.name} is not ready: ${faults[0]?.join('; ')}.`, {
      watch: [{ kind: NODES }],
    });
  };
}

/**
 * A cluster that is still being created has had no other run, so a lock of another Temporal is that of a creation whose
 * database was lost. Were its holder alive, its next write would find the lock gone, and fail.
 */
export function releaseLostLocks({ store, run }: Context): Probe<null> {
  const isLost = ({ namespaceId }: Holder): boolean => namespaceId !== run.holder.namespaceId;
  return () =>
    untilNoConflict(async () => {
      const lost = (await store.listLocks()).locks.filter(({ state }) => state.holder && isLost(state.holder));
      if (lost.some(({ expiresAt }) => expiresAt >= Date.now()))
        return blocked('Locked', 'A write of a run in another Temporal may still be in flight.');
      for (const lock of lost)
        await vacateLock(
          store,
          lock,
          lock.state.waiting.filter((each) => !isLost(each)),
        );
      return DONE;
    });
}

export async function finishCreation(
  context: Context,
  { spec: written }: CreationRequest,
): Promise<{ server: string }> {
  const { spec, own } = await openCreation(context, written);
  const servers = await context.provider.servers.withLabels(controlPlaneSelector(spec.name));
  const first = servers.find(({ labels }) => LABEL.clusterInit in labels);
  if (first)
    throw new Failure(
      'NotConverged',
      `${first.name} has the cluster's keys in its user data, and is not yet replaced.`,
    );
  await advanceStage(context, own, 'created');
  return { server: advertisedUrl(own.balancer, servers) ?? '' };
}
