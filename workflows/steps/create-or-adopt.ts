// Gets a new host its server: the one that it already has, or else a new one. Never a second.
// The host's name was chosen under the pool's lock, and is that of a server which an earlier run kept, if there is one.
import type { NewHostObservation } from '../../contract/activities/provision.ts';
import { decideProvision } from '../decisions/provision.ts';
import { failureOf } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';
import { prepareToJoin } from './etcd-member.ts';

export type HostServer =
  | {
      is: 'created' | 'adopted';
      serverId: number;
      state: 'joining' | 'member';
      hasPostJoinHooks: boolean;
      role?: NewHostObservation['role'];
    }
  | { is: 'unusable'; reason: string };

export async function createOrAdopt(run: Run, host: string, onlyIn: string | undefined): Promise<HostServer> {
  run.progress.enter('creating');
  const observed = await run.step('observeHost', { host }, `Find out whether ${host} has a server`);
  const { hasPostJoinHooks, role } = observed;
  const decision = decideProvision(host, observed, onlyIn);
  switch (decision.is) {
    case 'fail':
      throw failureOf(decision.problem);
    case 'discard': {
      const { serverId, reason } = decision;
      // This only journals the server's ID, and puts the reason into the history. The caller removes the host.
      await run.step('discardServer', { host, serverId, reason }, `Give ${host} up`);
      return { is: 'unusable', reason };
    }
    case 'adopt': {
      const { serverId, state, joinToken } = decision;
      await run.step('adoptServer', { host, serverId, joinToken }, `Adopt server ${host}`);
      return { is: 'adopted', serverId, state, hasPostJoinHooks, role };
    }
    case 'create': {
      if (role) await prepareToJoin(run, host);
      const order = await run.step('orderServer', { host, onlyIn }, `Create server ${host}`);
      // A create whose reply was lost has taken effect. The journal now says so, and the next decision is no create.
      if (order.is === 'exists') return createOrAdopt(run, host, onlyIn);
      if (order.is === 'name-taken') return { is: 'unusable', reason: 'its name belongs to somebody else' };
      return { ...order, state: 'joining', hasPostJoinHooks, role };
    }
  }
}
