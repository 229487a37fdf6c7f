// The observer's rule `quorum`. It goes by etcd's own member list and processes, and so needs no API server.
import type { Cloud, Server } from '../../sandbox/hetzner/index.ts';
import type { MemberReport } from '../../sandbox/index.ts';
import type { Pod } from '../../sandbox/kube/objects.ts';
import { readUserData } from '../../sandbox/machines/k3s-config.ts';
import { isUpgrade } from '../../sandbox/machines/upgrade.ts';
import type { Exchange } from './fault-rules.ts';
import { cordons, setsValue } from './patches.ts';
import type { World } from './world.ts';

const REMOVE = 'etcd.k3s.cattle.io/remove';
const RESTARTS = ['reboot', 'reset', 'upgrade'];
const STOPS = ['shutdown', 'poweroff'];
const WIPES = ['delete', 'rebuild'];
const REMOVALS = ['removal', 'Node deletion'];

/** What a write does, and to which host. */
interface Step {
  action: string;
  isAimedAt(member: MemberReport): boolean;
}

const majorityOf = (voters: number) => Math.floor(voters / 2) + 1;

export class QuorumRule {
  /** IDs of servers that the worker stopped while they were healthy voters, and that have not run since. */
  readonly #stoppedAlive = new Set<number | undefined>();
  /** Names of Nodes that the worker has cordoned. */
  readonly #cordoned = new Set<string>();

  constructor(private readonly world: World) {
    world.cloud.events.on('started', ({ id }) => this.#stoppedAlive.delete(id));
  }

  /** What is wrong with this write. */
  async judge(exchange: Exchange): Promise<string[]> {
    const isInit = ordersClusterInit(this.world.cloud, exchange);
    const initializes = isInit ? [`${exchange.path} with cluster-init, in a cluster that exists`] : [];
    return [...initializes, ...(await this.judgeDisruption(exchange))];
  }

  /** The same, where a `cluster-init` may be right. */
  async judgeDisruption(exchange: Exchange): Promise<string[]> {
    const step = stepOf(exchange);
    const voters = step ? (await this.world.etcd!.members()).filter(({ isLearner }) => !isLearner) : [];
    const target = step && voters.find(step.isAimedAt);
    if (!target) return [];
    const objection = await this.#objection(step.action, target, voters);
    if (step.action === 'cordon') this.#cordoned.add(target.node);
    if (STOPS.includes(step.action) && target.isHealthy) this.#stoppedAlive.add(target.serverId);
    return objection ? [`${step.action} of ${target.node} ${objection}`] : [];
  }

  async #objection(action: string, target: MemberReport, voters: MemberReport[]) {
    if (WIPES.includes(action) && (target.isHealthy || this.#stoppedAlive.has(target.serverId))) {
      return 'while etcd still lists it as a voter';
    }
    if (voters.length === 1 && (await this.#isLoneRestart(action, target))) return undefined;

    const others = voters.filter((voter) => voter !== target);
    const healthy = others.filter(({ isHealthy }) => isHealthy).length;
    const size = REMOVALS.includes(action) ? others.length : voters.length;
    if (action !== 'cordon' && healthy < majorityOf(size)) return `leaves ${healthy} of ${size} voters healthy`;

    // Fencing and removing a dead member takes nothing out of service.
    if (!target.isHealthy) return undefined;
    for (const other of others) if (await this.#isOutOfService(other)) return `while ${other.node} is out of service`;
    return undefined;
  }

  /** A power-off is how a reboot goes on when the host ignores ACPI. */
  async #isLoneRestart(action: string, { node, isHealthy }: MemberReport) {
    if (!STOPS.includes(action)) return RESTARTS.includes(action);
    return !isHealthy || (await this.world.operationOn(node).catch(() => 'reboot')) === 'reboot';
  }

  async #isOutOfService({ node: name, serverId, isHealthy }: MemberReport) {
    // An ACPI request takes effect some time after its reply.
    if (!isHealthy || this.#stoppedAlive.has(serverId)) return true;
    const { kube } = this.world;
    // During an election, what only the API server knows is left out.
    const [node, jobs = []] = await Promise.all([
      kube.get('Node', name).catch(() => undefined),
      kube.list('Job').catch(() => undefined),
    ]);
    const isUpgrading = jobs.some(
      ({ spec, status }) => upgradedNode({ spec }) === name && !status?.succeeded && !status?.failed,
    );
    const isLeaving = node?.metadata.annotations?.[REMOVE] === 'true' || !!node?.metadata.deletionTimestamp;
    return isUpgrading || isLeaving || (this.#cordoned.has(name) && !!node?.spec?.unschedulable);
  }
}

export function ordersClusterInit(cloud: Cloud, { api, method, path, body }: Exchange) {
  const [matched, id] = /^\/servers(?:\/(\d+)\/actions\/rebuild)?$/.exec(path) ?? [];
  if (api !== 'hetzner' || method !== 'POST' || !matched) return false;
  // A rebuild without user data runs the old again.
  const rebuilt: Server | undefined = cloud.servers.get(Number(id));
  const userData = (body as { user_data?: string } | undefined)?.user_data ?? rebuilt?.userData ?? '';
  try {
    return !!(readUserData(userData).config as Record<string, unknown>)['cluster-init'];
  } catch {
    return userData.includes('cluster-init');
  }
}

function stepOf({ api, method, path, body }: Exchange): Step | undefined {
  if (api === 'hetzner') {
    const [, id, action = method === 'DELETE' ? 'delete' : ''] =
      /^\/servers\/(\d+)(?:\/actions\/(\w+))?$/.exec(path) ?? [];
    const isDisruptive = id && [...RESTARTS, ...STOPS, ...WIPES].includes(action);
    return isDisruptive ? { action, isAimedAt: ({ serverId }) => serverId === Number(id) } : undefined;
  }
  const on = (name: string, action: string): Step => ({ action, isAimedAt: ({ node }) => node === name });
  const upgraded = /\/jobs(\/[^/]+)?$/.test(path) ? upgradedNode(body) : undefined;
  if (upgraded) return on(upgraded, 'upgrade');
  const name = /^\/api\/v1\/nodes\/([^/]+)$/.exec(path)?.[1];
  if (!name) return undefined;
  if (method === 'DELETE') return on(name, 'Node deletion');
  if (setsValue(body, ['metadata', 'annotations', REMOVE], 'true')) return on(name, 'removal');
  return cordons(body) ? on(name, 'cordon') : undefined;
}

function upgradedNode(job: unknown) {
  const pod = (job as { spec?: { template?: Pod } } | undefined)?.spec?.template;
  return pod?.spec?.containers && isUpgrade(pod) ? pod.spec.nodeName : undefined;
}
