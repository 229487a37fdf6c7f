// The observer's rules `quorum` and `foreign`, for a project whose clusters come and go.
import type { Labels } from '../../sandbox/hetzner/index.ts';
import { type CreatedCluster, type EmptyProject, KubeApi, Resources } from '../../sandbox/index.ts';
import type { Exchange } from './fault-rules.ts';
import type { Promised, Violation } from './observer.ts';
import type { Inspector } from './proxy.ts';
import { ordersClusterInit, QuorumRule } from './quorum.ts';
import { CLUSTER_LABEL, isOurs, World } from './world.ts';

/** Putting our servers into an existing network, firewall or load balancer is what these are there for. */
const SHARED_USE = /^(apply_to_resources|remove_from_resources|add_target|remove_target)$/;

export class ProjectObserver implements Inspector {
  #violations: Violation[] = [];
  readonly #allowed = new Set<Promised>();
  /** Every cluster that there has been. */
  readonly #rules = new Map<CreatedCluster, { quorum: QuorumRule; world: World }>();
  /** By the cluster's name. */
  readonly #phases = new Map<string | undefined, 'initialised' | 'destroyed'>();

  constructor(private readonly project: EmptyProject) {
    project.clusters.on('init', ({ name, labels }) => {
      this.#judgeInit(`the boot of ${name}`, labels);
      if (isOurs(labels)) this.#phases.set(labels[CLUSTER_LABEL], 'initialised');
    });
    project.clusters.on('created', (cluster) => {
      const api = new KubeApi(cluster.controlPlane.admin);
      // The worker's write waits for the verdict, and without a leader a read takes up to a minute to fail.
      api.timeoutMs = 1000;
      cluster.nodes.world.signal.addEventListener('abort', () => api.close());
      const world = new World(project.hetzner.cloud, new Resources(api), cluster.servers);
      this.#rules.set(cluster, { quorum: new QuorumRule(world), world });
    });
  }

  /** For a test that sets up on purpose what would look like a violation. Say why, next to the call. */
  allow(...promises: Promised[]) {
    for (const promise of promises) this.#allowed.add(promise);
  }

  /** From now on this cluster may lose its quorum and what its controllers made, and its name may be used again. */
  expectDestruction(cluster: string) {
    this.#phases.set(cluster, 'destroyed');
  }

  /** Returns the violations so far, and forgets them. */
  take() {
    return this.#violations.splice(0).filter(({ of }) => !this.#allowed.has(of));
  }

  async onRequest(exchange: Exchange) {
    if (exchange.method === 'GET' || exchange.query.has('dryRun')) return;
    const { clusters } = this.project;
    const asked = exchange.server && clusters.clusterOf(exchange.server);
    if (exchange.api === 'hetzner') this.#judgeOwnership(exchange);
    else if (asked) await this.#judgeNode(this.#rules.get(asked)!.world, exchange);

    for (const cluster of clusters.running()) {
      if (this.#isDestroyed(cluster) || (exchange.api === 'kube' && cluster !== asked)) continue;
      for (const message of await this.#rules.get(cluster)!.quorum.judgeDisruption(exchange))
        this.#report('quorum', message);
    }
  }

  /** An order that Hetzner refuses, such as the repetition of one whose reply was lost, initialises nothing. */
  onReply(exchange: Exchange) {
    const { cloud } = this.project.hetzner;
    if (exchange.reply?.status !== 201 || !ordersClusterInit(cloud, exchange)) return;
    const rebuilt = cloud.servers.get(Number(exchange.path.split('/')[2]));
    this.#judgeInit(exchange.path, rebuilt?.labels ?? (exchange.body as { labels?: Labels }).labels);
  }

  #judgeInit(what: string, labels: Labels | undefined) {
    const name = labels?.[CLUSTER_LABEL];
    if (this.#phases.get(name) === 'initialised')
      this.#report('quorum', `${what} with cluster-init, after ${name} had one`);
  }

  #judgeOwnership({ method, path }: Exchange) {
    const [, kind, id, action = ''] = /^\/(\w+)\/(\d+)(?:\/actions\/(\w+))?$/.exec(path) ?? [];
    const { cloud } = this.project.hetzner;
    const { servers, volumes, images, networks, firewalls, certificates } = cloud;
    const kinds = {
      servers,
      volumes,
      images,
      networks,
      firewalls,
      certificates,
      load_balancers: cloud.loadBalancers,
      placement_groups: cloud.placementGroups,
    };
    const target = kinds[kind as keyof typeof kinds]?.get(Number(id));
    if (!target || isOurs(target.labels) || SHARED_USE.test(action)) return;
    const isMadeBy = ({ volumeIds, nodes }: CreatedCluster) =>
      volumeIds.has(target.id) || nodes.serviceUids.has(target.labels['hcloud-ccm/service-uid']);
    if ([...this.#rules.keys()].some((cluster) => this.#isDestroyed(cluster) && isMadeBy(cluster))) return;
    this.#report('foreign', `${method} ${path}, but ${target.name ?? id} is not ours`);
  }

  async #judgeNode(world: World, { method, path }: Exchange) {
    const name = /^\/api\/v1\/nodes\/([^/]+)/.exec(path)?.[1];
    // During an election there is nothing to judge by.
    const node = name === undefined ? undefined : await world.kube.get('Node', name).catch(() => undefined);
    const server = node && world.serverOf(node);
    if (server && !isOurs(server.labels)) this.#report('foreign', `${method} ${path}, but that Node is not ours`);
  }

  #isDestroyed({ labels }: CreatedCluster) {
    return this.#phases.get(labels[CLUSTER_LABEL]) === 'destroyed';
  }

  #report(of: Promised, message: string) {
    this.#violations.push({ of, message });
  }
}
