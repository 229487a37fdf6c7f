import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';

export interface KubeAccess {
  server: string;
  /** PEM. */
  ca: string;
  token: string;
}

interface Call {
  body?: unknown;
  headers?: Record<string, string>;
}

export class KubeError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** For `.catch`: turns the given statuses into `undefined`. */
export function tolerate(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof KubeError && statuses.includes(error.status)) return undefined;
    throw error;
  };
}

/**
 * Requests by path, over kept-alive connections. The official client opens a TLS connection for each request, which
 * a thousand heartbeats cannot afford.
 */
export class KubeApi {
  readonly access: KubeAccess;
  /** For each request but a watch. At first there is none. */
  timeoutMs: number | undefined;
  readonly #agent: Agent;
  #closed = false;

  constructor(access: KubeAccess) {
    this.access = access;
    this.#agent = new Agent({ secureContext: createSecureContext({ ca: access.ca }), keepAlive: true, maxSockets: 32 });
  }

  async send<T>(method: string, path: string, call: Call = {}): Promise<T> {
    return JSON.parse(await text(await this.open(method, path, call))) as T;
  }

  get<T>(path: string): Promise<T> {
    return this.send('GET', path);
  }

  async text(path: string): Promise<string> {
    return text(await this.open('GET', path));
  }

  create<T>(path: string, body: object): Promise<T> {
    return this.send('POST', path, { body });
  }

  /** A JSON merge patch, or with `strategic`, one that merges lists such as conditions by their key. */
  patch<T>(path: string, body: object, type: 'merge' | 'strategic-merge' = 'merge'): Promise<T> {
    return this.send('PATCH', path, { body, headers: { 'content-type': `application/${type}-patch+json` } });
  }

  /** Creates or updates, by server-side apply. */
  apply<T>(path: string, body: object): Promise<T> {
    const headers = { 'content-type': 'application/apply-patch+yaml' };
    return this.send('PATCH', `${path}?fieldManager=sandbox&force=true`, { body, headers });
  }

  /** Succeeds if the object is already gone. */
  async delete(path: string, options: object = {}): Promise<void> {
    await this.send('DELETE', path, { body: options }).catch(tolerate(404));
  }

  /** The reply as a stream, for watches. Throws `KubeError` unless its status is a success. */
  async open(method: string, path: string, { body, headers }: Call = {}): Promise<IncomingMessage> {
    const payload = body === undefined ? '' : JSON.stringify(body);
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      if (this.#closed) throw new Error('The Kubernetes client is closed.');
      const allHeaders = {
        authorization: `Bearer ${this.access.token}`,
        'content-type': 'application/json',
        'content-length': Buffer.byteLength(payload),
        ...headers,
      };
      const signal = this.timeoutMs && !path.includes('watch=true') ? AbortSignal.timeout(this.timeoutMs) : undefined;
      request(this.access.server + path, { method, agent: this.#agent, headers: allHeaders, signal }, resolve)
        .on('error', reject)
        .end(payload);
    });
    const status = response.statusCode ?? 0;
    if (status >= 300) throw new KubeError(status, `${method} ${path}: ${status} ${await text(response)}`);
    return response;
  }

  close(): void {
    this.#closed = true;
    this.#agent.destroy();
  }
}
