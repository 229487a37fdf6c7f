// What the observer can judge only with a history: rules 1, 4, 5 and 7 in full, budgets, volumes and stored wishes.
import { isDeepStrictEqual } from 'node:util';
import type { Server } from '../../sandbox/hetzner/index.ts';
import { isReady, type Pod } from '../../sandbox/kube/objects.ts';
import type { Exchange } from '../harness/fault-rules.ts';
import type { Violation } from '../harness/observer.ts';
import {
  CONTROL_PLANE_POOL,
  desiredCount,
  HOST_LABEL,
  lockIn,
  POOL_LABEL,
  REPLACES_LABEL,
  STATE_LABEL,
  type World,
} from '../harness/world.ts';
import type { History, Moment, Operation } from './history.ts';

/** Between a look and the write that follows from it, a worker may be frozen, or killed and replaced. */
const STALE_MS = 20_000;
const BUDGETED = 'app=app';

type Labels = Record<string, string>;

export class Invariants {
  constructor(
    private readonly world: World,
    private readonly history: History,
  ) {}

  /** What is wrong with this write of the worker. */
  async judge({ api, method, path, body }: Exchange): Promise<Violation[]> {
    const { cloud, kube } = this.world;
    if (api === 'kube') {
      const name = method === 'DELETE' && /^\/api\/v1\/namespaces\/default\/pods\/(app-[^/]+)$/.exec(path)?.[1];
      const pod = name ? await kube.get('Pod', name) : undefined;
      if (pod) return this.#judgeBudget('deletion', cloud.servers.find(pod.spec!.nodeName!), [pod]);
      const isToken = method === 'POST' && path.endsWith('/secrets');
      return isToken ? this.#judgeIntent('a token', (body as Pod).metadata.labels?.[HOST_LABEL], 'preparing') : [];
    }
    const { name, labels = {} } = (body ?? {}) as { name: string; labels?: Labels };
    if (path === '/volumes') return this.#judgeIntent('a volume', labels[HOST_LABEL], 'preparing');
    if (path === '/servers')
      return [
        ...(await this.#judgeIntent('a server', name, 'creating')),
        ...(await this.#judgeSize('bought', name, labels)),
      ];

    const [, id, action = method] = /^\/servers\/(\d+)(?:\/actions\/(\w+))?$/.exec(path) ?? [];
    const server = cloud.servers.get(Number(id));
    if (server && action === 'PUT') return this.#judgeAdmission(server, labels);
    if (!server || !['DELETE', 'shutdown', 'poweroff', 'reboot', 'rebuild'].includes(action)) return [];
    const pods = await kube.list('Pod', { labelSelector: BUDGETED, fieldSelector: `spec.nodeName=${server.name}` });
    return this.#judgeBudget(action, server, pods);
  }

  /** Rule 1. */
  async #judgeAdmission({ name, labels: before }: Server, after: Labels): Promise<Violation[]> {
    if (before[STATE_LABEL] !== 'joining' || after[STATE_LABEL] !== 'member') return [];
    const wasReady = this.history.between(Date.now() - STALE_MS).some((moment) => isReadyAt(moment, name));
    if (wasReady) return this.#judgeSize('admitted', name, after);
    return [{ of: 'readiness', message: `${name} became a member, and has not been Ready` }];
  }

  /** Rule 5. A repeated step may find the journal further on. */
  async #judgeIntent(what: string, host: string | undefined, stage: string): Promise<Violation[]> {
    const found = host && lockIn(await this.#leaseOf(host))?.journal?.stage;
    if (!host || (found && (found === stage || (stage === 'preparing' && found !== 'named')))) return [];
    return [{ of: 'orphan', message: `${what} was created for ${host}, whose journal says ${found ?? 'nothing'}` }];
  }

  /** Rule 7. Replacements and trial hosts are extra. add-node and the autoscaler raise a count only as they admit a host. */
  async #judgeSize(what: 'bought' | 'admitted', name: string, labels: Labels): Promise<Violation[]> {
    const { servers } = this.world.cloud;
    const pool = labels[POOL_LABEL];
    const lease = await this.#leaseOf(name);
    const holder = lease?.spec?.holderIdentity ?? '';
    const isRepeated = what === 'bought' && servers.find(name);
    if (labels[REPLACES_LABEL] || holder.startsWith('trial-host') || isRepeated) return [];
    // One that is off may have left the count, and be about to go.
    const members = this.world
      .members(pool)
      .filter((each) => each.status === 'running' && !servers.has(Number(each.labels[REPLACES_LABEL])));
    const raises = /^(add-node|autoscale-cluster)/.test(holder);
    const bound = ({ record }: Moment) =>
      raises ? (record.spec?.pools[pool]?.autoscale?.max ?? Infinity) : (desiredCount(record, pool) ?? 0);
    // A step that gives a server up names another, long after it was planned. Its first host's lock is as old as the plan.
    const held = (await this.world.kube.list('Lease', { labelSelector: 'fleetwright/lock=host' })).filter(
      ({ spec }) => spec?.holderIdentity === holder,
    );
    const planned =
      Math.min(Date.now(), ...held.map(({ metadata }) => Date.parse(metadata.creationTimestamp!))) - STALE_MS;
    const most = Math.max(...this.history.between(planned).map(bound));
    if (members.length < most) return [];
    const { step, count } = JSON.parse(lease?.metadata.annotations?.['fleetwright/brief'] ?? '{}');
    const lock = `${holder} locked it at ${lease?.metadata.creationTimestamp} for ${step}, with a count of ${count?.desired}`;
    const message = `${name} was ${what} for ${pool}, which has ${members.length} of ${most} members; ${lock}`;
    return [{ of: 'spending', message }];
  }

  /** Only a fence passes over a budget: of a host that is down, or on request. */
  async #judgeBudget(what: string, server: Server | undefined, pods: Pod[]): Promise<Violation[]> {
    const serving = pods.find((pod) => isReady(pod) && !pod.metadata.deletionTimestamp);
    if (!serving || server?.status !== 'running' || !(await this.world.isLive(server))) return [];
    const { name } = server;
    const since = Date.parse((await this.#leaseOf(name))?.metadata.creationTimestamp ?? '') - STALE_MS;
    const wasDown = this.history.between(since).some((moment) => isDownAt(moment, name));
    const isForced = this.history.operations.some(({ input }) => input.node === name && input.force && !input.dryRun);
    if (wasDown || isForced) return [];
    return [{ of: 'budget', message: `${what} on ${name} stopped ${serving.metadata.name} without an eviction` }];
  }

  #leaseOf(host: string) {
    return this.world.kube.get('Lease', `kube-system/fleetwright-host-${host}`);
  }
}

export function isReadyAt({ nodes }: Moment, name: string) {
  return nodes.some((node) => node.metadata.name === name && isReady(node));
}

function isDownAt(moment: Moment, name: string) {
  const server = moment.servers.find((each) => each.name === name);
  return server?.labels[STATE_LABEL] === 'member' && (server.status === 'off' || !isReadyAt(moment, name));
}

export function freezeAt({ record }: Moment, pool: unknown) {
  return pool ? record.pools?.[pool as string]?.freeze : record.freeze;
}

export function holdAt({ nodes }: Moment, name: unknown) {
  return nodes.find(({ metadata }) => metadata.name === name)?.metadata.annotations?.['fleetwright/do-not-disrupt'];
}

/** What is wrong with a change of the record or the Nodes. The soak deletes no image, so a pin never has to move. */
export function judgeChange(before: Moment, after: Moment, operations: Operation[], { cloud }: World): Violation[] {
  const open = operations.filter(
    ({ start, end, input }) => !input.dryRun && start <= after.at && after.at <= (end?.at ?? Infinity) + STALE_MS,
  );
  const isAsked = (asks: (input: Operation['input'], type: string) => unknown) =>
    open.some(({ input, type }) => asks(input, type));
  const [was, is] = [before.record, after.record];
  const violations: Violation[] = [];
  const report = (of: Violation['of'], message: string) => violations.push({ of, message });

  const pools = Object.keys(is.spec?.pools ?? {});
  for (const pool of pools) {
    const [from, to] = [was, is].map((record) => record.pools?.[pool]?.pins?.x86?.id);
    const stillMatches = from && cloud.images.get(from)?.labels.version === is.spec!.pools[pool].image?.version;
    if (from !== to && stillMatches && !isAsked(({ refreshImages, undo }) => refreshImages ?? undo))
      report('image', `the pin of ${pool} moved from ${from}, which still matches, to ${to}`);
  }

  const sizes = [...pools, CONTROL_PLANE_POOL].map((pool) => {
    const type = [(is.spec?.pools[pool] ?? is.spec?.controlPlane)?.serverTypes].flat()[0];
    const hosts = desiredCount(is, pool) ?? 0;
    return { hosts, monthlyCost: hosts && hosts * cloud.serverTypes.require(type!).offers[0].monthlyPrice };
  });
  for (const limit of isDeepStrictEqual(was, is) ? [] : (['hosts', 'monthlyCost'] as const)) {
    const [size, most = Infinity] = [sizes.reduce((sum, each) => sum + each[limit], 0), is.spec?.limits?.[limit]];
    if (size > most) report('spending', `the stored counts come to ${size}, and limits.${limit} is ${most}`);
  }

  const givesPools = ({ spec, undo }: Operation['input']) => undo ?? isDeepStrictEqual(spec?.pools, is.spec?.pools);
  if (!isDeepStrictEqual(was.spec?.pools, is.spec?.pools) && !isAsked(givesPools))
    report('lost-write', 'the stored spec changed to one that no open run had given');
  for (const pool of [undefined, ...pools]) {
    const freeze = freezeAt(before, pool);
    const isLifted = freeze && !freezeAt(after, pool) && (freeze.until ?? Infinity) > after.at;
    if (isLifted && !isAsked((input, type) => type === 'resume-rollout' && input.pool === pool))
      report('lost-write', `the freeze of ${pool ?? 'the cluster'} went, and nobody had lifted it`);
  }
  for (const { name, uid } of after.nodes.map(({ metadata }) => metadata)) {
    const hold = before.nodes.some(({ metadata }) => metadata.uid === uid) && holdAt(before, name);
    const isReleased = hold && !holdAt(after, name) && (JSON.parse(hold).until ?? Infinity) > after.at;
    if (isReleased && !isAsked(({ node }, type) => type === 'release-host' && node === name))
      report('lost-write', `the hold of ${name} went, and nobody had released it`);
  }
  return violations;
}
