// Rule 6: no step may leave etcd without a majority, even if the host that it acts on never comes back.
import type { Problem } from '../../contract/failures.ts';
import { capped, counted } from '../../contract/text/words.ts';
import type { InPlaceOperation } from '../../contract/values.ts';
import { replacedId } from '../host/hosts.ts';
import { type HostRef, isMemberOfHost, type Member } from './members.ts';

/**
 * `join` adds the host's member, and `remove` takes it out of etcd before the host stops. `replace` and `rebuild` do
 * both. `restart` is a reboot or an upgrade, and `stop` a fence: each stops a member that etcd still counts.
 */
export type MemberAction = 'join' | 'replace' | 'remove' | 'rebuild' | 'restart' | 'stop';

export interface Quorum {
  members: readonly Member[];
  /** Control-plane hosts that another run has, or that have not been put back. */
  outOfService: readonly { host: string; why: string }[];
}

export interface Judgement {
  refusal: Problem | undefined;
  warnings: string[];
}

const TWO_MEMBERS = 'etcd passes through two members, and stops if either fails meanwhile.';

const VERBS: Record<MemberAction, string> = {
  join: 'join etcd',
  replace: 'be replaced',
  remove: 'leave etcd',
  rebuild: 'be rebuilt',
  restart: 'be restarted',
  stop: 'be powered off',
};

export function majorityOf(voters: number): number {
  return Math.floor(voters / 2) + 1;
}

export function actionOf(to: 'add' | 'replace' | 'remove' | 'forget' | InPlaceOperation): MemberAction {
  if (to === 'reboot' || to === 'upgrade') return 'restart';
  return to === 'add' ? 'join' : to === 'forget' ? 'remove' : to;
}

export function describeFaults(members: readonly Member[]): string {
  return capped(
    members.map(({ host, fault }) => `${host} is not a healthy voter, as ${fault}`),
    3,
    '; ',
  );
}

export function judgeQuorum({ members, outOfService }: Quorum, subject: HostRef, action: MemberAction): Judgement {
  const isOwn = (member: Member): boolean => isMemberOfHost(member, subject);
  // A run that carries on with a kept replacement waits for that one at its readiness gate.
  const isSuccessor = ({ server }: Member): boolean =>
    action === 'replace' && server !== undefined && replacedId(server) === (subject.serverId ?? NaN);
  const voters = members.filter(({ isLearner }) => !isLearner);
  const others = members.filter((member) => !isOwn(member) && !isSuccessor(member));
  const vote = voters.find(isOwn);
  const staying = voters.filter((member) => !isOwn(member) && !member.fault).length;
  const refuse = (why: string, advice?: string): Judgement => ({
    refusal: { type: 'QuorumAtRisk', message: `${subject.host} cannot ${VERBS[action]}: ${why}.`, advice },
    warnings: [],
  });
  const allow = (...warnings: (string | false)[]): Judgement => ({
    refusal: undefined,
    warnings: warnings.filter((warning) => warning !== false),
  });

  // A dead member may always go, as that adds to the margin. etcd takes no new member while another is down.
  const onlyLeaves = action === 'remove' || action === 'stop';
  const isInService = action !== 'join' && vote !== undefined && !vote.fault;
  const unhealthy = others.filter(({ fault }) => fault);
  if (unhealthy.length > 0 && (isInService || !onlyLeaves)) return refuse(describeFaults(unhealthy));

  const cordoned = others
    .filter(({ node }) => node?.unschedulable)
    .map(({ host }) => ({ host, why: 'it is cordoned' }));
  const busy = [...outOfService, ...cordoned].find(({ host }) => host !== subject.host);
  if (busy && isInService) {
    return refuse(
      `one control-plane host is out of service at a time, and ${busy.host} is, as ${busy.why}`,
      `Put ${busy.host} back in service first. \`fleetwright converge\` does that for a run that has closed.`,
    );
  }

  const otherVoters = others.filter(({ isLearner }) => !isLearner).length;
  if (action === 'join') return allow(otherVoters === 1 && TWO_MEMBERS);
  if (!vote) return allow();
  if (voters.length === 1 && action === 'restart')
    return allow(`${subject.host} is the only member, so the API is away while it restarts.`);
  if (action === 'replace' && isInService) return allow(otherVoters === 0 && TWO_MEMBERS);
  if (voters.length === 1)
    return refuse(
      'it is the only member, and has the only copy of the data',
      'Replace it with `fleetwright roll-control-plane NODE`, or set controlPlane.count to 3.',
    );

  // A healthy member still votes for its own removal, and is not counted after it.
  const isRemovedFirst = isInService && (action === 'remove' || action === 'rebuild');
  const needed = majorityOf(voters.length - Number(isRemovedFirst));
  if (staying < needed)
    return refuse(`${staying} of ${counted(voters.length, 'voter')} would be left healthy, and etcd needs ${needed}`);
  return allow(action !== 'restart' && action !== 'stop' && voters.length === 3 && TWO_MEMBERS);
}
