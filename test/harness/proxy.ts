import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import type { Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createSecureContext } from 'node:tls';
import type { Server } from '../../sandbox/hetzner/index.ts';
import type { Interceptor } from '../../sandbox/k3s-server/exposure.ts';
import { freePort, LOOPBACK } from '../../sandbox/programs/ports.ts';
import { type Api, cannedReply, type Exchange, Fault, type Match, matches, type Rule } from './fault-rules.ts';
import { assertLoopback } from './loopback.ts';

export interface Upstreams {
  hetzner: string;
  /** Left out where the servers' own listeners hand their requests to `interceptorFor`. */
  kube?: { server: string; ca: string; tls: { cert: string; key: string } };
}

/** Sees every request before any fault does, and every reply of an API before the worker does. */
export interface Inspector {
  onRequest?(exchange: Exchange): unknown;
  onReply?(exchange: Exchange): unknown;
}

interface Route {
  api: Api;
  upstream: string;
  agent: http.Agent;
}

interface Door extends Route {
  port: number;
  server: http.Server;
  /** By client port, because resetting a TLS connection takes the TCP socket beneath it. */
  sockets: Map<number | undefined, Socket>;
}

/** Stands between the worker and both APIs: records every request, and breaks those that a rule names. */
export class FaultProxy {
  /** Oldest first. */
  readonly log: Exchange[] = [];
  /** What callbacks and inspectors threw. The rig fails the test on these. */
  readonly errors: unknown[] = [];
  readonly inspectors: Inspector[] = [];
  hetznerEndpoint = '';
  kubeServer = '';
  #faults: Fault[] = [];
  #doors: Door[] = [];
  readonly #listenerAgent = new http.Agent({ keepAlive: true });

  static async start({ hetzner, kube }: Upstreams) {
    const proxy = new FaultProxy();
    const plain = await proxy.#open('hetzner', hetzner, http.createServer(), new http.Agent({ keepAlive: true }));
    proxy.hetznerEndpoint = `http://${LOOPBACK}:${plain}/v1`;
    if (!kube) return proxy;
    const agent = new https.Agent({ keepAlive: true, secureContext: createSecureContext({ ca: kube.ca }) });
    const secure = await proxy.#open('kube', kube.server, https.createServer(kube.tls), agent);
    proxy.kubeServer = `https://${LOOPBACK}:${secure}`;
    return proxy;
  }

  /** Treats the requests that reach a server of a created cluster as it does those to its own port for Kubernetes. */
  interceptorFor(server: Server): Interceptor {
    return (request, response, { upstream, reset }) => {
      const route: Route = { api: 'kube', upstream, agent: this.#listenerAgent };
      this.#serve(route, request, response, { reset, server }).catch(() => response.destroy());
    };
  }

  /** Of several rules that match a request, the oldest catches it. */
  inject(rule: Rule) {
    const fault = new Fault(rule);
    this.#faults.push(fault);
    this.#syncPorts();
    void fault.lifted.then(() => this.#syncPorts());
    return fault;
  }

  liftAll() {
    for (const fault of this.#faults.splice(0)) fault.lift();
  }

  requests(match: Match = {}) {
    return this.log.filter((exchange) => matches(match, exchange));
  }

  writes(match: Match = {}) {
    return this.requests(match).filter(({ method }) => method !== 'GET');
  }

  close() {
    for (const door of this.#doors.splice(0)) {
      shut(door);
      door.agent.destroy();
    }
    this.#listenerAgent.destroy();
    this.liftAll();
  }

  async #open(api: Api, upstream: string, server: http.Server, agent: http.Agent) {
    assertLoopback(upstream);
    const door: Door = {
      api,
      server,
      agent,
      upstream: new URL(upstream).origin,
      port: await freePort(),
      sockets: new Map(),
    };
    // Closing idle connections would race with their reuse, and cause resets that nobody injected.
    server.keepAliveTimeout = 0;
    server.on('connection', (socket: Socket) => {
      const { remotePort } = socket;
      door.sockets.set(remotePort, socket);
      socket.once('close', () => door.sockets.delete(remotePort));
    });
    server.on('request', (request, response) => {
      const reset = () => void door.sockets.get(request.socket.remotePort)?.resetAndDestroy();
      this.#serve(door, request, response, { reset }).catch(() => response.destroy());
    });
    await once(server.listen(door.port, LOOPBACK), 'listening');
    this.#doors.push(door);
    return door.port;
  }

  #syncPorts() {
    for (const door of this.#doors) {
      if (this.#faults.some((fault) => fault.closesPortOf(door.api))) shut(door);
      else if (!door.server.listening) door.server.listen(door.port, LOOPBACK);
    }
  }

  async #serve(
    route: Route,
    request: http.IncomingMessage,
    response: http.ServerResponse,
    { reset, server }: { reset(): void; server?: Server },
  ) {
    const { api } = route;
    const url = new URL(request.url!, route.upstream);
    const path = api === 'hetzner' ? url.pathname.replace(/^\/v1/, '') : url.pathname;
    const payload = await buffer(request);
    const method = request.method!;
    const exchange: Exchange = { api, method, path, query: url.searchParams, body: parse(payload), time: Date.now() };
    exchange.activity = JSON.parse((request.headers['x-activity'] as string) ?? 'null') ?? undefined;
    if (server) exchange.server = server;
    this.log.push(exchange);
    for (const inspector of this.inspectors) await this.#call(() => inspector.onRequest?.(exchange));

    const fault = this.#faults.find((each) => each.catches(exchange));
    const effect = (exchange.fault = fault?.rule.effect);
    if (effect === 'refuse') return void response.destroy();
    if (effect === 'reset') return reset();
    if (effect === 'hang') return fault!.lifted.then(reset);
    const canned = cannedReply(api, effect);
    if (canned) {
      response.writeHead((exchange.status = canned.status), { 'content-type': 'application/json', ...canned.headers });
      return void response.end(typeof canned.body === 'string' ? canned.body : JSON.stringify(canned.body));
    }

    const hooks = typeof effect === 'object' && !('status' in effect) ? effect : {};
    await this.#call(() => hooks.before?.(exchange));
    const reply = await forward(route, request, url, payload);
    const isWatch = /^(true|1)$/.test(url.searchParams.get('watch') ?? '');
    const content = isWatch ? undefined : await buffer(reply);
    exchange.reply = { status: reply.statusCode!, body: content && parse(content) };
    for (const inspector of this.inspectors) await this.#call(() => inspector.onReply?.(exchange));
    await this.#call(() => hooks.after?.(exchange));

    if (effect === 'lose-reply' || response.destroyed) {
      reply.destroy();
      return reset();
    }
    response.writeHead((exchange.status = reply.statusCode!), reply.headers);
    if (content) return void response.end(content);
    response.flushHeaders();
    response.once('close', () => reply.destroy());
    await pipeline(reply, response);
  }

  async #call(callback: () => unknown) {
    try {
      await callback();
    } catch (error) {
      this.errors.push(error);
    }
  }
}

function shut({ server, sockets }: Door) {
  server.close();
  for (const socket of sockets.values()) socket.destroy();
}

function forward({ upstream, agent }: Route, request: http.IncomingMessage, url: URL, payload: Buffer) {
  const headers: http.OutgoingHttpHeaders = { ...request.headers, 'content-length': `${payload.length}` };
  // Replies stay uncompressed, so that they can be recorded.
  for (const name of ['host', 'connection', 'transfer-encoding', 'accept-encoding']) delete headers[name];
  const { request: send } = upstream.startsWith('https:') ? https : http;
  return new Promise<http.IncomingMessage>((resolve, reject) => {
    const options = { method: request.method, headers, agent };
    send(upstream + url.pathname + url.search, options, resolve)
      .on('error', reject)
      .end(payload);
  });
}

function parse(content: Buffer): unknown {
  if (content.length === 0) return undefined;
  try {
    return JSON.parse(content.toString());
  } catch {
    return content.toString();
  }
}
