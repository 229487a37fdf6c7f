// Requests to the API server. The official client reads the kubeconfig and supplies the credentials, but does not
// send: its generated calls open a TLS connection for each request.
import type { Agent } from 'node:http';
import type { RequestOptions } from 'node:https';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { KubeConfig } from '@kubernetes/client-node';
import axios, { type AxiosRequestConfig, type AxiosResponse } from 'axios';
import type { z } from 'zod';
import { Failure } from '../contract/failures.ts';
import { messageOf } from '../contract/text/words.ts';
import { ApiError } from '../http/api-error.ts';
import { axiosConfig, exchange, type Request, type Scope, validated } from '../http/request.ts';
import type { Endpoints } from './endpoints.ts';
import { kubernetesError } from './errors.ts';

export interface KubeRequest extends Request {
  /** The object that it is about, without which no answer counts as `absent`. */
  name?: string;
  /** For the routes of k3s itself, in place of the kubeconfig's header. */
  basicAuth?: { username: string; password: string };
}

function nameOf({ method, path }: Request): string {
  return `Kubernetes: ${method} ${path}`;
}

export class KubeTransport {
  readonly #config: KubeConfig;
  readonly #timeoutMs: number;
  readonly #endpoints: Endpoints | undefined;
  readonly #client = axios.create({ proxy: false });
  #connections: { certificate: string; agent: Agent } | undefined;

  /** With `endpoints`, the kubeconfig's own server is not used. */
  constructor(config: KubeConfig, requestTimeoutMs: number, endpoints?: Endpoints) {
    this.#endpoints = endpoints;
    this.#config = config;
    this.#timeoutMs = requestTimeoutMs;
  }

  /** Undefined if it is not one fixed address. */
  get server(): string | undefined {
    return this.#endpoints ? undefined : this.#config.getCurrentCluster()?.server;
  }

  /** Later requests open new connections, to another server if they can. One that is open when a server goes off would hang. */
  moveAwayFrom(url: string | undefined): void {
    this.#endpoints?.forget();
    if (url) this.#endpoints?.avoid(url);
    const agent = this.#connections?.agent;
    this.#connections = undefined;
    if (!agent) return;
    agent.maxFreeSockets = 0;
    for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
  }

  async send<T>(request: KubeRequest, schema: z.ZodType<T>, scope: Scope): Promise<T> {
    const what = nameOf(request);
    let reply = await this.#exchange(request, scope);
    // A starting API server forbids everything until it has read its roles, which it may have done by the time we ask.
    if (reply.status === 403) {
      const { status } = await this.#exchange({ method: 'GET', path: '/readyz' }, scope);
      if (status !== 200) throw new ApiError('transient', `${what} got 403 from an API server that is not ready`);
      reply = await this.#exchange(request, scope);
    }
    if (reply.status >= 300) throw kubernetesError(what, reply.status, reply.data, request.name);
    return validated(schema, reply.data, what);
  }

  /** Calls back whenever the stream has something to say, and settles when it ends. */
  async stream(request: Request, onData: () => void, signal: AbortSignal): Promise<void> {
    const config = { ...(await this.#configFor(request)), responseType: 'stream', signal } as const;
    const { status, data } = await this.#client.request<Readable>(config);
    await finished(status === 200 ? data.on('data', onData) : data.resume());
  }

  async #exchange(request: KubeRequest, scope: Scope): Promise<AxiosResponse<unknown>> {
    const bounds = { what: nameOf(request), timeoutMs: this.#timeoutMs, scope };
    const config = await this.#configFor(request);
    const tryAnother = (): Promise<void> | undefined => this.#endpoints?.failed(config.baseURL ?? '');
    const reply = await exchange(this.#client, config, bounds).catch(async (error: unknown) => {
      if (error instanceof ApiError) await tryAnother();
      throw error;
    });
    if (reply.status >= 500) await tryAnother();
    return reply;
  }

  async #configFor(request: KubeRequest): Promise<AxiosRequestConfig> {
    const baseURL = (await this.#endpoints?.current()) ?? this.server;
    if (baseURL === undefined) {
      const advice =
        'For a new cluster, run `fleetwright create -f FILE`. Otherwise give the worker KUBECONFIG, or the FLEETWRIGHT_DATA_DIR that it was created with.';
      throw new Failure(
        'WrongCluster',
        'The worker has no kubeconfig, and no credentials of a created cluster of that name.',
        advice,
      );
    }
    const options: RequestOptions = {};
    try {
      await this.#config.applyToHTTPSOptions(options);
    } catch (error) {
      throw new ApiError(
        'transient',
        `Kubernetes: the kubeconfig gave no credentials (${messageOf(error).split('\n')[0]})`,
      );
    }
    const certificate = String(options.cert);
    if (this.#connections?.certificate !== certificate) {
      this.#connections = { certificate, agent: Object.assign(options.agent as Agent, { keepAlive: true }) };
    }
    const contentType = request.method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    return {
      ...axiosConfig(request),
      baseURL,
      auth: request.basicAuth,
      headers: {
        ...(options.headers as Record<string, string>),
        'Content-Type': contentType,
        'User-Agent': 'fleetwright',
      },
      httpAgent: this.#connections.agent,
      httpsAgent: this.#connections.agent,
    };
  }
}
