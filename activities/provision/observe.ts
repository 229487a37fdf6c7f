// What a workflow needs in order to choose between creating a new host's server, adopting it and giving it up.
import type { NewHostObservation } from '../../contract/activities/provision.ts';
import { present, UNCHECKED } from '../../contract/lookup.ts';
import { templateMismatches, templateOf } from '../../domain/host/drift.ts';
import { isJoining, isOurs } from '../../domain/host/hosts.ts';
import { LockedHost } from '../locks/owned.ts';
import { lookUpNode, lookUpServer } from '../observe/host.ts';
import { forWorkflow } from '../runtime/activity.ts';
import type { Context } from '../runtime/context.ts';
import { checkJoinToken } from './join-token.ts';

export async function observeHost(context: Context, args: { host: string }): Promise<NewHostObservation> {
  const host = await LockedHost.open(context, args.host);
  const { name, identity, spec, pool, snapshot, journal } = host;
  const { stage } = journal;
  const fromJournal = {
    stage,
    server: UNCHECKED,
    node: UNCHECKED,
    joinToken: 'unchecked',
    hasPostJoinHooks: pool.hooks.postJoin.length > 0,
    role: pool.role,
  } as const;
  if (stage !== 'creating' && stage !== 'running') return fromJournal;

  const server = await context.orUnknown(lookUpServer(context, host));
  const found = present(server);
  // In stage `creating` the journal lacks the server's ID, by which its Node is recognised.
  const view = { name, identity, spec, pool, snapshot, journal: { ...journal, serverId: found?.id } };
  const node = found && isJoining(found) ? await context.orUnknown(lookUpNode(context, view)) : UNCHECKED;
  return {
    ...fromJournal,
    server: forWorkflow(server, (each) => ({
      id: each.id,
      state: isJoining(each) ? 'joining' : 'member',
      location: each.location,
      isOurs: isOurs(each, identity),
      mismatches: templateMismatches(each, present(node), templateOf(spec, pool, snapshot.images)),
    })),
    node: forWorkflow(node, (each) => ({ name: each.name })),
    joinToken: node.is === 'absent' ? await checkJoinToken(context, host) : 'unchecked',
  };
}
