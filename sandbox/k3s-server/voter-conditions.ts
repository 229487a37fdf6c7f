import type { Listed } from '../etcd/cluster.ts';
import type { Node } from '../kube/objects.ts';
import type { World } from '../machines/world.ts';
import { ETCD_ROLE, MEMBER_NAME } from './member-controller.ts';

const TYPE = 'EtcdIsVoter';
const MESSAGES = {
  MemberNotLearner: 'Node is a voting member of the etcd cluster',
  MemberIsLearner: 'Node has not been promoted to voting member of the etcd cluster',
  Unhealthy: 'failed to check etcd member status',
  NotAMember: 'Node is not a member of the etcd cluster',
};
type Reason = keyof typeof MESSAGES;

/** Writes the Node condition `EtcdIsVoter`, as k3s does on etcd's leader. */
export class VoterConditions {
  readonly #world: World;
  #isFrozen = false;
  #writing: Promise<unknown> = Promise.resolve();

  constructor(world: World) {
    this.#world = world;
  }

  async report(listed: Listed[]): Promise<void> {
    if (this.#isFrozen) return;
    await (this.#writing = Promise.allSettled(this.#nodes().map((node) => this.#update(node, listed))));
  }

  /** Leaves every condition as it is from now on, with a heartbeat `ageMs` old. */
  async freeze(ageMs = 0): Promise<void> {
    this.#isFrozen = true;
    await this.#writing;
    const lastHeartbeatTime = new Date(Date.now() - ageMs).toISOString();
    const reported = this.#nodes().filter((node) => voterCondition(node) !== undefined);
    await Promise.all(reported.map((node) => this.#post(node, { lastHeartbeatTime })));
  }

  unfreeze(): void {
    this.#isFrozen = false;
  }

  #nodes(): Node[] {
    return this.#world.nodes.all().filter(({ metadata }) => metadata.labels?.[ETCD_ROLE] === 'true');
  }

  async #update(node: Node, listed: Listed[]): Promise<void> {
    const memberName = node.metadata.annotations?.[MEMBER_NAME];
    const reason = await reasonFor(listed.find(({ name }) => name !== undefined && name === memberName));
    const posted = voterCondition(node);
    const now = new Date().toISOString();
    if (posted?.reason !== reason) {
      const status = reason === 'MemberNotLearner' ? 'True' : 'False';
      const times = { lastHeartbeatTime: now, lastTransitionTime: now };
      await this.#post(node, { status, reason, message: MESSAGES[reason], ...times });
    } else if (Date.now() - Date.parse(posted.lastHeartbeatTime ?? '') >= this.#world.timing.conditionHeartbeatMs) {
      await this.#post(node, { lastHeartbeatTime: now });
    }
  }

  async #post({ metadata: { name } }: Node, condition: object): Promise<void> {
    const status = { conditions: [{ type: TYPE, ...condition }] };
    await this.#world.api.patch(`/api/v1/nodes/${name}/status`, { status }, 'strategic-merge');
  }
}

export function voterCondition(node: Node | undefined): { reason?: string; lastHeartbeatTime?: string } | undefined {
  return node?.status?.conditions?.find(({ type }) => type === TYPE);
}

async function reasonFor(entry: Listed | undefined): Promise<Reason> {
  if (entry === undefined) return 'NotAMember';
  const status = await entry.member.status();
  if (status === undefined || status.errors !== undefined) return 'Unhealthy';
  return entry.isLearner ? 'MemberIsLearner' : 'MemberNotLearner';
}
