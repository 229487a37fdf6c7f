// Orders one candidate from the provider, with all that a server needs before it can be created.
import { LABEL } from '../../contract/stored/labels.ts';
import { messageOf } from '../../contract/text/words.ts';
import { digestLabels, sshKeysLabel, templateOf } from '../../domain/host/drift.ts';
import { ownerLabels, roleLabels } from '../../domain/host/hosts.ts';
import type { Candidate } from '../../domain/pool/placement.ts';
import { type CreateRefusal, refusalOf } from '../../providers/errors.ts';
import type { ServerOrder } from '../../providers/provider.ts';
import { labelsUntilItVotes } from '../control-plane/load-balancer.ts';
import type { LockedHost } from '../locks/owned.ts';
import type { Context } from '../runtime/context.ts';
import { userDataFor } from './user-data.ts';
import { prepareVolumes } from './volumes.ts';

export type Order =
  { is: 'accepted'; serverId: number } | { is: Exclude<CreateRefusal, 'group-full'>; message: string };

async function requestFor(context: Context, host: LockedHost, candidate: Candidate): Promise<ServerOrder> {
  const { spec, pool, snapshot, journal } = host;
  const { userData, k3sVersion, volumes } = await userDataFor(context, host, () =>
    prepareVolumes(context, host, candidate.location),
  );
  const template = templateOf(spec, pool, snapshot.images);
  return {
    name: host.name,
    type: candidate.type,
    location: candidate.location,
    image: candidate.image,
    labels: await labelsUntilItVotes(context, host, {
      ...pool.serverLabels,
      ...ownerLabels(host.identity, snapshot.pool),
      ...roleLabels(pool),
      ...digestLabels(template, k3sVersion),
      ...sshKeysLabel(template),
      ...(journal.replaces && { [LABEL.replaces]: String(journal.replaces) }),
      ...(journal.attempt && { [LABEL.attempt]: String(journal.attempt) }),
      ...(snapshot.scaleUp && { [LABEL.scaleUp]: 'true' }),
      ...(snapshot.ahead && { [LABEL.ahead]: 'true' }),
      ...(snapshot.repairs && { [LABEL.repairs]: String(snapshot.repairs) }),
      [LABEL.image]: String(candidate.image),
      [LABEL.state]: 'joining',
    }),
    userData,
    network: { id: snapshot.network.id, subnet: pool.subnet },
    publicNet: pool.publicNet,
    firewalls: snapshot.firewalls,
    sshKeys: spec.hetzner.sshKeys,
    volumes: volumes.map(({ id }) => id),
  };
}

/**
 * Groups are shared, so they are found again by their labels and never undone. `full` are those that the provider has
 * refused: concurrent creates fill a group faster than a list shows.
 */
async function placementGroupFor(
  context: Context,
  host: LockedHost,
  full: ReadonlySet<number>,
): Promise<number | undefined> {
  if (!host.pool.spread) return undefined;
  const { identity, snapshot } = host;
  const wanted = {
    namePrefix: `${identity.cluster}-${snapshot.pool}`,
    labels: ownerLabels(identity, snapshot.pool),
    full,
  };
  const { is, id, name } = await context.provider.placementGroups.findOrCreate(wanted, host.guardedWrite);
  if (is === 'created') context.notes.created.push({ kind: 'placement-group', name, id });
  return id;
}

/** Throws when the outcome is unknown, and leaves the journal saying so. */
export async function order(context: Context, host: LockedHost, candidate: Candidate): Promise<Order> {
  const fullGroups = new Set<number>();
  let request: ServerOrder | undefined;
  for (;;) {
    let group: number | undefined;
    let created: { id: number; actions: number[] };
    try {
      group = await placementGroupFor(context, host, fullGroups);
      const body = { ...(request ??= await requestFor(context, host, candidate)), placementGroup: group };
      created = await host.writeProvider(({ servers }) => servers.create(body), { is: 'creating', candidate });
    } catch (error) {
      const refusal = refusalOf(error);
      if (refusal === undefined) throw error;
      if (refusal !== 'group-full') return { is: refusal, message: messageOf(error) };
      if (group === undefined) throw error;
      fullGroups.add(group);
      continue;
    }
    context.notes.created.push({ kind: 'server', name: host.name, id: created.id });
    await host.record({ is: 'created', serverId: created.id, actions: created.actions });
    return { is: 'accepted', serverId: created.id };
  }
}
