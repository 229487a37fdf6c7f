// Removes a host's member from etcd, sees it removed, and powers the server off before k3s can join it again.
import type { Waits } from '../../contract/activities/index.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { ETCD_ANNOTATION, isMemberOfHost, membersOf, voteFault } from '../../domain/control-plane/members.ts';
import {
  BEFORE_RESTART_MS,
  isRemovalAsked,
  mayPowerOff,
  namesMember,
  REMOVAL_PATCH,
  type RemovalFacts,
  removalNode,
} from '../../domain/control-plane/removal.ts';
import { assertOurHost } from '../../domain/host/hosts.ts';
import type { Server } from '../../domain/objects/cloud.ts';
import type { EtcdMember } from '../../domain/objects/kubernetes.ts';
import { hasVerdict } from '../../http/api-error.ts';
import { etcdMembers } from '../../kubernetes/k3s.ts';
import { NODES } from '../../kubernetes/kinds.ts';
import { journalRebuild } from '../in-place/rebuild.ts';
import { LockedHost } from '../locks/owned.ts';
import { lookUpHost, lookUpNode, lookUpServer } from '../observe/host.ts';
import { assertUnprotected } from '../retire/delete-server.ts';
import { assertStillDrained } from '../retire/shut-down.ts';
import { type Context, openApis } from '../runtime/context.ts';
import { blocked, DONE, type Probe, type ProbeResult, providerPolling } from '../runtime/waiting.ts';
import { moveAwayFrom } from './access.ts';
import { refOf, requireServerToken } from './observe.ts';
import { blockedByQuorum, quorumRefusal } from './quorum.ts';

const POLL_MS = 200;

type LeaveRequest = Omit<Waits['leaveEtcd']['args'], 'host'>;

async function askForRemoval(context: Context, host: LockedHost, member: EtcdMember): Promise<void> {
  const node = await lookUpNode(context, host);
  if (node && namesMember(node, member)) {
    if (!isRemovalAsked(node)) await host.write(({ kube }) => kube.patch(NODES, node, REMOVAL_PATCH));
    return;
  }
  // The list may be from a moment before k3s noted the removal on the Node.
  if (node?.annotations[ETCD_ANNOTATION.removed] === member.name) return;
  const wanted = removalNode(host.identity.cluster, member);
  const standIn = await context.kube.get(NODES, wanted.metadata);
  if (!standIn) await host.write(({ kube }) => kube.create(NODES, wanted));
  // An unnamed member at the same address has been removed before.
  else if (!isRemovalAsked(standIn)) await host.write(({ kube }) => kube.delete(NODES, standIn));
}

async function deleteRemovalNodes(context: Context, host: LockedHost): Promise<void> {
  for (const node of await context.kube.list(NODES, { labels: { [LABEL.memberRemoval]: true } }))
    if (node.deleteAt === undefined) await host.write(({ kube }) => kube.delete(NODES, node));
}

export function leaveEtcdProbe(context: Context, host: LockedHost, { afterwards, data }: LeaveRequest): Probe<null> {
  const polling = providerPolling(context);
  let server: Server | undefined;
  let stage: 'unchecked' | 'removing' | 'powering-off' = 'unchecked';

  let listedAt: number | undefined;

  async function readMembers(kube = context.kube): Promise<RemovalFacts> {
    const now = Date.now();
    const listed = await etcdMembers(kube, requireServerToken(context));
    const members = membersOf(listed, { nodes: [], servers: server ? [server] : [], now });
    const own = members.filter((member) => isMemberOfHost(member, refOf(host)));
    if (own.length > 0) listedAt = now;
    return {
      own,
      otherVoters: members.filter((member) => !member.isLearner && !own.includes(member)).length,
      listedAgoMs: listedAt && Date.now() - listedAt,
      isStalled: afterwards === 'keep' && host.journal.stage !== 'deleting' && own.length > 0,
    };
  }

  /** The renewal of the lock may have waited out an election, so etcd is asked again after it. */
  function powerOff(id: number): Promise<boolean> {
    return host.guardedWrite(async (scope) => {
      const { kube, provider } = openApis(context.connection, scope);
      if (!mayPowerOff(await readMembers(kube))) return false;
      await provider.servers.power(id, 'off');
      return true;
    });
  }

  /** Gives a result if the removal does not begin now. */
  async function begin(): Promise<ProbeResult<null> | undefined> {
    const found = await lookUpHost(context, host);
    const { node } = found;
    server = found.server;
    if (server) assertOurHost(server, node, host);
    else if (node?.heartbeat && host.journal.stage !== 'deleting')
      return blocked(
        'ObservationFailed',
        `Hetzner has no server for ${node.name}, but its kubelet still answers.`,
        polling(),
      );

    const { own } = await readMembers();
    // A new host that votes, or that etcd has never seen, stays up for an operator to look at.
    const isHarmless = own.every(({ isLearner }) => !isLearner && node !== undefined && !voteFault(node, Date.now()));
    if (afterwards === 'keep' && isHarmless && host.journal.etcd !== 'leaving') return DONE;

    const refusal = own.length > 0 ? await quorumRefusal(context, host, 'remove', 'confirmed') : undefined;
    if (refusal) return blockedByQuorum(refusal, polling);
    if (server && afterwards !== 'keep') assertUnprotected(server, host.snapshot.operation);
    if (server && data) await assertStillDrained(context, host, node, data);
    if (server && afterwards === 'rebuild') await journalRebuild(context, host, server, node);
    const isFirstTry = host.journal.etcd !== 'leaving';
    // An earlier attempt may have had the member removed at any time until now.
    if (!isFirstTry) listedAt ??= Date.now() - BEFORE_RESTART_MS;
    await host.record({ is: 'leaving-etcd', afterwards });
    if (afterwards === 'keep' && isFirstTry)
      context.warn(
        `${host.name} did not get its vote, so it is taken out of etcd and powered off. The next try starts it again.`,
      );
    moveAwayFrom(context, host, server);
    stage = 'removing';
    return undefined;
  }

  async function probe(): Promise<ProbeResult<null>> {
    const waiting = stage === 'unchecked' ? await begin() : undefined;
    if (waiting) return waiting;

    // The server is read first, so that a list without its member is one from after it was off.
    if (stage === 'powering-off' || (server && !['running', 'off'].includes(server.status)))
      server = await lookUpServer(context, host);
    const members = await readMembers();
    if (server?.status === 'running' && stage === 'removing' && mayPowerOff(members) && (await powerOff(server.id)))
      stage = 'powering-off';
    const isUp = server !== undefined && server.status !== 'off';
    if (isUp && (stage === 'powering-off' || server?.status !== 'running'))
      return blocked('ObservationFailed', `Server ${host.name} is still ${server?.status}.`, polling());

    for (const member of members.own) await askForRemoval(context, host, member);
    if (isUp || members.own.length > 0)
      return blocked(
        'QuorumAtRisk',
        `k3s has been asked to remove ${host.name}, which has not been seen to stay out of etcd.`,
        { pollMs: POLL_MS, manner: 'quiet' },
      );
    await deleteRemovalNodes(context, host);
    await host.record({ is: 'left-etcd' });
    return DONE;
  }

  // The removal of the leader brings an election. Temporal's retries would back off, and give k3s the time to rejoin.
  return (deadline) =>
    probe().catch((error: unknown) => {
      if (stage === 'unchecked' || deadline === 'passed' || !hasVerdict(error, 'transient')) throw error;
      return blocked('ObservationFailed', error.message, { pollMs: error.retryAfterMs ?? POLL_MS, manner: 'quiet' });
    });
}

export async function leaveEtcd(context: Context, args: Waits['leaveEtcd']['args']): Promise<Probe<null>> {
  return leaveEtcdProbe(context, await LockedHost.open(context, args.host), args);
}
