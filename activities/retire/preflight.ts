// Finds out whether a host can go, before anything is bought or disturbed.
import type { Consent, PreflightRequest, PreflightResult } from '../../contract/activities/retire.ts';
import { Failure } from '../../contract/failures.ts';
import { present } from '../../contract/lookup.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import type { HookStage } from '../../contract/spec/disruption.ts';
import { qualified } from '../../contract/text/words.ts';
import { keepsDisk } from '../../contract/values.ts';
import { isTiedToLocation } from '../../domain/disruption/data.ts';
import { podsToMove } from '../../domain/disruption/drain.ts';
import { gatesBefore } from '../../domain/disruption/gates.ts';
import { waitsForHost } from '../../domain/disruption/host-data.ts';
import { assertOurHost, cordonOf, isHealthy, isJoining } from '../../domain/host/hosts.ts';
import type { Server } from '../../domain/objects/cloud.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { checkMember } from '../control-plane/preflight.ts';
import { type HostView, LockedHost } from '../locks/owned.ts';
import { afterNextRenewal } from '../observe/heartbeats.ts';
import { lookUpNode, lookUpServer } from '../observe/host.ts';
import { forWorkflow } from '../runtime/activity.ts';
import type { Context } from '../runtime/context.ts';
import { assertUnprotected } from './delete-server.ts';
import { checkDrain } from './drain-check.ts';
import { isNamedByGate } from './gates.ts';
import { warnOfLostTargets } from './load-balancers.ts';
import { assertNoDataAtRisk, readHostData } from './local-data.ts';
import { podsOfHost } from './pods.ts';

const NOTHING_TO_DO: Omit<PreflightResult, 'server' | 'node'> = {
  orphanedPods: false,
  member: false,
  fence: 'no',
  hooks: [],
  gates: [],
  discards: [],
  inLoadBalancer: false,
};

async function whenToFence(
  context: Context,
  server: Server,
  node: Node | undefined,
  force: Consent['force'],
): Promise<PreflightResult['fence']> {
  if (node && cordonOf(node)?.fenced && server.status === 'off') return 'now';
  if (force === 'no') return 'no';
  const latest = node && server.status !== 'off' ? await afterNextRenewal(context, node) : node;
  if (!isHealthy({ server: { is: 'present', value: server }, node: latest })) return 'now';
  return force === 'yes' ? 'later' : 'no';
}

/** Longhorn puts replicas on a node before it is a member, and only the preDrain hooks would take them off again. */
async function hookStages(
  context: Context,
  host: HostView,
  member: boolean,
  node: Node | undefined,
): Promise<HookStage[]> {
  if (member) return ['preDrain', 'preDelete'];
  return node && (await isNamedByGate(context, host, node)) ? ['preDrain'] : [];
}

/** Hetzner would refuse it only once the host has been drained, and its Node deleted. */
async function assertImageFits({ provider }: Context, { pool, snapshot }: HostView, server: Server): Promise<void> {
  const id = snapshot.images[server.architecture];
  const image = (await provider.project.images(pool.image)).find((each) => each.id === id);
  if (!image) throw new Failure('ImageResolutionFailed', `The pinned image ${id} no longer exists.`);
  if ((image.diskGb ?? 0) > (server.diskGb ?? Infinity))
    throw new Failure(
      'InvalidSpec',
      `Image ${id} needs a disk of ${image.diskGb} GB, and ${server.name} has ${server.diskGb}.`,
    );
}

export async function checkRetirement(
  context: Context,
  host: HostView,
  request: PreflightRequest,
): Promise<PreflightResult> {
  const nodeLookup = await context.orUnknown(lookUpNode(context, host));
  const serverLookup = await context.orUnknown(lookUpServer(context, host, present(nodeLookup)));
  const [server, node] = [present(serverLookup), present(nodeLookup)];
  const lookups = {
    server: forWorkflow(serverLookup, ({ id }) => ({ id })),
    node: forWorkflow(nodeLookup, ({ name }) => ({ name })),
  };
  if (serverLookup.is === 'unknown' || nodeLookup.is === 'unknown') return { ...NOTHING_TO_DO, ...lookups };

  // A host in stage `deleting` whose server is absent had its ownership checked before the delete.
  if (server || host.journal.stage !== 'deleting') assertOurHost(server, node, host);
  const { operation } = host.snapshot;
  if (server && !keepsDisk(operation)) assertUnprotected(server, operation);
  if (server && operation === 'rebuild') await assertImageFits(context, host, server);
  const etcd = isControlPlanePool(host.pool) ? await checkMember(context, host, { server, node }, request) : undefined;
  const controlPlane = etcd?.controlPlane;

  const data = await readHostData(context, host, node, request.data);
  const discards = data.discardable.map(qualified);
  if (!server) return { ...NOTHING_TO_DO, ...lookups, discards, controlPlane };

  assertNoDataAtRisk(host.name, data);
  context.warn(...data.warnings);
  const fence = etcd?.isDead ? 'now' : await whenToFence(context, server, node, request.force);
  if (request.before === 'replacing' && request.force === 'if-down' && fence === 'no') {
    throw new Failure('Aborted', `${host.name} has recovered, so its repair was called off.`);
  }
  const pods = await podsOfHost(context, host, node);
  const isTied =
    request.before === 'replacing' &&
    isTiedToLocation({ server, poolVolumes: host.snapshot.volumes, volumes: data.volumes, pods });
  if (isTied && !host.pool.locations.includes(server.location)) {
    throw new Failure(
      'DataAtRisk',
      `${host.name} has volumes that cannot leave ${server.location}, which the pool no longer lists.`,
      `List ${server.location} in the pool's locations again and run \`fleetwright apply -f FILE\`. Then start the run again.`,
    );
  }
  const onlyIn = isTied ? server.location : undefined;
  const orphanedPods = !node && podsToMove(pods).length + (host.journal.moved?.length ?? 0) > 0;
  const waiting = podsToMove(pods).filter((pod) => waitsForHost(pod, data.kept));
  if (node || orphanedPods)
    await checkDrain(
      context,
      host,
      { node, pods },
      { ...request, fence, onlyIn, discarded: data.discardable, waiting },
    );
  if (request.before === 'replacing' && fence !== 'now') await warnOfLostTargets(context, host, server);
  const member = !isJoining(server);
  const hooks = (await hookStages(context, host, member, node)).filter((stage) => host.pool.hooks[stage].length > 0);
  const gates = (['disrupt', 'evict', 'delete'] as const).filter(
    (stage) => gatesBefore(stage, host.pool, member ? 'all' : 'data').length > 0,
  );
  // The only member stays a target, or the worker would lose the API that it needs to put the host back.
  const leaves = controlPlane ? fence !== 'now' && !controlPlane.isAlone : fence === 'no';
  const inLoadBalancer = leaves && server.loadBalancers.length > 0;
  return {
    ...lookups,
    discards,
    member,
    fence,
    hooks,
    gates,
    inLoadBalancer,
    onlyIn,
    orphanedPods,
    controlPlane,
    ...(operation && { waitingPods: waiting.map(qualified) }),
  };
}

export async function runPreflight(
  context: Context,
  args: PreflightRequest & { host: string },
): Promise<PreflightResult> {
  return checkRetirement(context, await LockedHost.open(context, args.host), args);
}
