// Giving a new host up: whether another server could do better, marking this one, and naming its successor.
import type { Diagnosis } from '../../contract/activities/provision.ts';
import { Failure } from '../../contract/failures.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { hostName } from '../../contract/stored/names.ts';
import { diagnose } from '../../domain/host/diagnosis.ts';
import { templateOf } from '../../domain/host/drift.ts';
import { assertOurHost, isEstablished, isJoining, nodeFinder } from '../../domain/host/hosts.ts';
import { newJournal } from '../../domain/host/journal.ts';
import type { Pod } from '../../domain/objects/kubernetes.ts';
import { provesTemplate } from '../../domain/plan/templates.ts';
import { PODS } from '../../kubernetes/kinds.ts';
import { tryLock } from '../locks/locks.ts';
import { LockedHost } from '../locks/owned.ts';
import { lookUpHost } from '../observe/host.ts';
import { cordon } from '../retire/cordon.ts';
import type { Context } from '../runtime/context.ts';
import { passOnVolumes } from './volumes.ts';

async function podsOnEstablishedNodes({ kube }: Context): Promise<Pod[]> {
  const [nodes, pods] = await Promise.all([kube.nodes(), kube.list(PODS)]);
  const established = new Set<string | undefined>(nodes.filter(isEstablished).map(({ name }) => name));
  return pods.filter((pod) => established.has(pod.node));
}

async function isTemplateProven({ provider, kube }: Context, host: LockedHost): Promise<boolean> {
  const [servers, nodes] = await Promise.all([provider.servers.list(host.identity.cluster), kube.nodes()]);
  const [nodeOf, template] = [nodeFinder(nodes), templateOf(host.spec, host.pool, host.snapshot.images)];
  return servers.some(
    (server) => server.labels[LABEL.pool] === host.snapshot.pool && provesTemplate(server, nodeOf(server), template),
  );
}

export async function diagnoseHost(
  context: Context,
  args: { host: string; origin: 'created' | 'adopted' },
): Promise<Diagnosis> {
  const host = await LockedHost.open(context, args.host);
  const { server, node } = await lookUpHost(context, host);
  if (!server || !isJoining(server) || server.protected) return { is: 'keep' };
  const pods = node ? await context.kube.podsOn(node.name) : [];
  // A create whose reply was lost also ends in an adoption. Only the server's age shows that it has failed a gate
  // before.
  const hasFailedBefore = args.origin === 'adopted' && Date.now() - server.created >= 2 * host.spec.timeouts.ready;
  return diagnose({
    server,
    node,
    history: hasFailedBefore ? 'failed-before' : 'new',
    template: hasFailedBefore && (await isTemplateProven(context, host)) ? 'proven' : 'unproven',
    pods,
    elsewhere: pods.some((pod) => pod.failedPulls.length > 0) ? await podsOnEstablishedNodes(context) : [],
  });
}

/**
 * The server stays until its successor has been created, or Hetzner would hand that one the same address. Its labels
 * now say that it replaces nothing and is of no use, so a converge removes it if this run does not.
 */
export async function markUnusable(context: Context, args: { host: string }): Promise<null> {
  const host = await LockedHost.open(context, args.host);
  const { server, node } = await lookUpHost(context, host);
  if (!server) return null;
  assertOurHost(server, node, host);
  const labels = Object.fromEntries(Object.entries(server.labels).filter(([key]) => key !== LABEL.replaces));
  await host.writeProvider(({ servers }) => servers.setLabels(server.id, { ...labels, [LABEL.unusable]: 'true' }));
  return cordon(context, args);
}

/** Names are never reused, so a host that has been given up is followed by one with the same spec snapshot and a new name. */
export async function nameSuccessor(
  context: Context,
  args: { host: string; attempt?: number | undefined },
): Promise<string> {
  const host = await LockedHost.open(context, args.host);
  const { snapshot, journal, name } = host;
  const successor = hostName(context.run.cluster, snapshot.pool, [context.run.holder.firstRunId, name]);
  const busy = await tryLock(context, 'host', successor, {
    snapshot: { ...snapshot, volumes: [] },
    journal: (inherited) =>
      inherited ?? newJournal({ replaces: journal.replaces, attempt: args.attempt ?? journal.attempt }),
  });
  if (busy) throw new Failure('Locked', `${successor} is held by ${busy.by}.`);
  // No pod has run on a server that never had a Node.
  if (journal.stage === 'gone' && journal.node === undefined) await passOnVolumes(context, host, successor);
  return successor;
}
