// Kubernetes, as typed calls. A look-up gives undefined only for `absent`, and throws an ApiError otherwise.
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeConfig } from '@kubernetes/client-node';
import { z } from 'zod';
import { HOME_NAMESPACE } from '../contract/stored/names.ts';
import type { Refusal } from '../domain/disruption/eviction-attempts.ts';
import type { AnyResource } from '../domain/disruption/gates.ts';
import type { Node, Pod } from '../domain/objects/kubernetes.ts';
import type { Right } from '../domain/rights.ts';
import { ApiError, hasCode, hasVerdict, orAbsent } from '../http/api-error.ts';
import { type Request, type Scope, selectorOf } from '../http/request.ts';
import { SharedReads } from '../http/sharing.ts';
import type { Endpoints } from './endpoints.ts';
import { StatusError } from './errors.ts';
import { type Lease, LEASES, NAMESPACES, NODES, PODS } from './kinds.ts';
import { type KubeRequest, KubeTransport } from './transport.ts';
import { type Kind, listOf } from './wire.ts';

const HEARTBEATS = 'kube-node-lease';
const PAGE_SIZE = 500;
const REWATCH_MS = 2000;

export interface Ref {
  namespace?: string | undefined;
  name: string;
}

export interface Filter {
  namespace?: string | undefined;
  labels?: Record<string, string | true> | undefined;
  fields?: Record<string, string> | undefined;
}

export interface Watch extends Filter {
  kind: Kind<unknown>;
}

export function changesOfNode(name: string): Watch {
  return { kind: NODES, fields: { 'metadata.name': name } };
}

export function changesOfPodsOn(node: string): Watch {
  return { kind: PODS, fields: { 'spec.nodeName': node } };
}

export function pathOf(kind: Kind<unknown>, namespace: string | undefined, name?: string): string {
  const parts = [...(namespace ? ['namespaces', namespace] : []), kind.plural, ...(name ? [name] : [])];
  return `${kind.api}/${parts.map(encodeURIComponent).join('/')}`;
}

function queryOf({ labels, fields }: Filter): Request['query'] {
  return { labelSelector: labels && selectorOf(labels), fieldSelector: fields && selectorOf(fields) };
}

/** A kubelet renews its Lease four times in each duration, so half of it is two missed renewals. */
function withHeartbeat(node: Omit<Node, 'heartbeat'>, lease: Lease | undefined): Node {
  return { ...node, heartbeat: lease !== undefined && Date.now() < lease.renewed + lease.durationMs / 2 };
}

type Page<T> = z.ZodType<{ metadata: { continue?: string | undefined }; items: T[] }>;

/** Zod compiles a schema at its first use, which costs more than parsing a short list. */
const pages = new WeakMap<Kind<unknown>, Page<unknown>>();

function pageOf<T>(kind: Kind<T>): Page<T> {
  const page =
    pages.get(kind) ??
    z.object({
      kind: z.string().endsWith('List'),
      metadata: z.object({ continue: z.string().optional() }),
      items: listOf(kind.schema),
    });
  pages.set(kind, page);
  return page as Page<T>;
}

/** What lives as long as the worker: one per cluster. */
export class KubeConnection {
  readonly transport: KubeTransport;
  readonly shared = new SharedReads();

  constructor(config: KubeConfig, requestTimeoutMs: number, endpoints?: Endpoints) {
    this.transport = new KubeTransport(config, requestTimeoutMs, endpoints);
  }

  open(scope: Scope = {}): Kube {
    return new Kube(this, scope);
  }
}

export class Kube {
  readonly #connection: KubeConnection;
  readonly #scope: Scope;

  constructor(connection: KubeConnection, scope: Scope) {
    this.#connection = connection;
    this.#scope = scope;
  }

  send<T>(request: KubeRequest, schema: z.ZodType<T>): Promise<T> {
    return this.#connection.transport.send(request, schema, this.#scope);
  }

  get<T>(kind: Kind<T>, { namespace, name }: Ref): Promise<T | undefined> {
    return orAbsent(this.send({ method: 'GET', path: pathOf(kind, namespace, name), name }, kind.schema));
  }

  /** Every page or nothing. */
  async list<T>(kind: Kind<T>, filter: Filter = {}): Promise<T[]> {
    const items: T[] = [];
    let next: string | undefined;
    do {
      const query = { ...queryOf(filter), limit: PAGE_SIZE, continue: next };
      const request = { method: 'GET', path: pathOf(kind, filter.namespace), query } as const;
      const reply = await this.send(request, pageOf(kind));
      items.push(...reply.items);
      next = reply.metadata.continue || undefined;
    } while (next);
    return items;
  }

  create<T>(
    kind: Kind<T>,
    body: { metadata: { namespace?: string } & Record<string, unknown> } & Record<string, unknown>,
  ): Promise<T> {
    return this.send({ method: 'POST', path: pathOf(kind, body.metadata.namespace), body }, kind.schema);
  }

  /**
   * A merge patch that applies only if the object is still as it was read. If it has changed or gone, the error's code is
   * Conflict, so that the caller reads it again.
   */
  async patch<T>(
    kind: Kind<T>,
    object: Ref & { resourceVersion: string },
    patch: { metadata?: object } & Record<string, unknown>,
  ): Promise<T> {
    const { namespace, name, resourceVersion } = object;
    const body = { ...patch, metadata: { ...patch.metadata, resourceVersion } };
    try {
      return await this.send({ method: 'PATCH', path: pathOf(kind, namespace, name), name, body }, kind.schema);
    } catch (error) {
      throw hasVerdict(error, 'absent') ? new ApiError('transient', error.message, { code: 'Conflict' }) : error;
    }
  }

  /** Aimed at the UID, so that a successor under the same name is never hit. Tells whether there was one to delete. */
  async delete(
    kind: Kind<unknown>,
    object: Ref & { uid: string },
    options: { ifVersion?: string; now?: true } = {},
  ): Promise<boolean> {
    const { namespace, name, uid } = object;
    const body = { preconditions: { uid, resourceVersion: options.ifVersion }, gracePeriodSeconds: options.now && 0 };
    try {
      return (
        (await orAbsent(
          this.send({ method: 'DELETE', path: pathOf(kind, namespace, name), name, body }, z.object({})),
        )) !== undefined
      );
    } catch (error) {
      if (hasCode(error, 'Conflict') && options.ifVersion === undefined) return false;
      throw error;
    }
  }

  /**
   * Gives a refusal as a value. An admission webhook may refuse with any status, so every Status counts as one, unless
   * the API server confirms that the worker lacks the right.
   */
  async evict({ namespace, name, uid }: Pod): Promise<Refusal | undefined> {
    const body = {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { namespace, name },
      deleteOptions: { preconditions: { uid } },
    };
    try {
      await orAbsent(
        this.send({ method: 'POST', path: `${pathOf(PODS, namespace, name)}/eviction`, name, body }, z.object({})),
      );
      return undefined;
    } catch (error) {
      if (!(error instanceof StatusError)) throw error;
      const right = { verb: 'create', group: '', resource: 'pods', subresource: 'eviction', namespace, name };
      if (error.verdict === 'denied' && !(await this.may(right))) throw error;
      return { by: error.code === 'DisruptionBudget' ? 'budget' : 'other', message: error.said };
    }
  }

  /** Any user who is authenticated may ask this. */
  async may(right: Right): Promise<boolean> {
    const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
    const reply = z.object({ status: z.object({ allowed: z.boolean() }) });
    return (await this.send({ method: 'POST', path, body: { spec: { resourceAttributes: right } } }, reply)).status
      .allowed;
  }

  async node(name: string): Promise<Node | undefined> {
    const [node, lease] = await Promise.all([
      this.get(NODES, { name }),
      this.get(LEASES, { namespace: HEARTBEATS, name }),
    ]);
    return node && withHeartbeat(node, lease);
  }

  async nodes(labels?: Filter['labels']): Promise<Node[]> {
    const nodes = await this.list(NODES, { labels });
    const leases = new Map((await this.list(LEASES, { namespace: HEARTBEATS })).map((lease) => [lease.name, lease]));
    return nodes.map((node) => withHeartbeat(node, leases.get(node.name)));
  }

  podsOn(node: string): Promise<Pod[]> {
    return this.list(PODS, { fields: { 'spec.nodeName': node } });
  }

  logTail({ namespace, name }: Ref, lines: number): Promise<string> {
    // A log of one JSON line arrives parsed.
    const text = z.unknown().transform((log) => (typeof log === 'string' ? log : JSON.stringify(log)));
    return this.send(
      { method: 'GET', path: `${pathOf(PODS, namespace, name)}/log`, query: { tailLines: lines, limitBytes: 65_536 } },
      text,
    );
  }

  /** The UID of `kube-system`, which lasts as long as the cluster does. */
  async clusterUid(): Promise<string> {
    const namespace = await this.get(NAMESPACES, { name: HOME_NAMESPACE });
    if (!namespace) throw new ApiError('transient', 'Kubernetes: there is no namespace kube-system');
    return namespace.uid;
  }

  version(): Promise<string> {
    const schema = z.object({ gitVersion: z.string() }).transform(({ gitVersion }) => gitVersion);
    return this.shared('version', 5000, (kube) => kube.send({ method: 'GET', path: '/version' }, schema));
  }

  /** Those of the API server that answers, in Prometheus's text format. */
  metrics(): Promise<string> {
    return this.send({ method: 'GET', path: '/metrics' }, z.string());
  }

  /** Asks the list of all groups: one that is not served gets a bare 404, which a proxy could have sent too. */
  async serves(group: string): Promise<boolean> {
    const schema = z.object({ groups: z.array(z.object({ name: z.string() })) });
    const { groups } = await this.shared('groups', 5000, (kube) => kube.send({ method: 'GET', path: '/apis' }, schema));
    return groups.some(({ name }) => name === group);
  }

  /** Any kind that the cluster serves, with its objects left as they come. */
  async discover(apiVersion: string, name: string): Promise<Kind<AnyResource>> {
    const api = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    const served = z.object({ resources: z.array(z.object({ name: z.string(), kind: z.string() })) });
    const { resources } = await this.shared(api, 5000, (kube) => kube.send({ method: 'GET', path: api }, served));
    const plural = resources.find((resource) => resource.kind === name && !resource.name.includes('/'))?.name;
    if (!plural) throw new ApiError('refused', `Kubernetes: ${apiVersion} has no kind ${name}`);
    const schema = z
      .looseObject({ metadata: z.looseObject({ namespace: z.string().optional(), name: z.string() }) })
      .transform((body) => ({ namespace: body.metadata.namespace, name: body.metadata.name, body }));
    return { api, plural, schema };
  }

  /** A read that concurrent steps share, for up to `maxAgeMs`. */
  shared<T>(key: string, maxAgeMs: number, load: (kube: Kube) => Promise<T>): Promise<T> {
    return this.#connection.shared.read(key, maxAgeMs, this.#scope, () => load(this.#connection.open()));
  }

  /** A fresh read that is too large for each of many concurrent steps to make and hold its own. */
  batched<T>(key: string, load: (kube: Kube) => Promise<T>): Promise<T> {
    return this.#connection.shared.batch(key, this.#scope, () => load(this.#connection.open()));
  }

  /**
   * Calls back on every change until `signal` aborts. A watch only triggers a fresh read, so one that fails costs
   * nothing but time.
   */
  async watch({ kind, ...filter }: Watch, onChange: () => void, signal: AbortSignal): Promise<void> {
    const request = {
      method: 'GET',
      path: pathOf(kind, filter.namespace),
      query: { ...queryOf(filter), watch: true },
    } as const;
    while (!signal.aborted) {
      await this.#connection.transport.stream(request, onChange, signal).catch(() => undefined);
      await sleep(REWATCH_MS, undefined, { signal }).catch(() => undefined);
    }
  }
}
