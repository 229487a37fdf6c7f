import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request as send } from 'node:https';
import type { Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';
import type { Listed } from '../etcd/cluster.ts';
import type { KubeAccess } from '../kube/api.ts';
import { API_PORT } from '../names.ts';
import type { KeyPair } from '../programs/control-plane.ts';
import { LOOPBACK } from '../programs/ports.ts';
import { openPublicPort } from '../programs/public-port.ts';
import { authenticate, type Exposure, identityOf, noteSubject, openUpstream } from './exposure.ts';

/** What one server's k3s answers with. */
export interface Supervisor {
  version: string;
  password: string;
  /** Undefined while this server's own API server would not be up. */
  api(): KubeAccess | undefined;
  members(): Promise<Listed[]>;
  /** Returns the snapshot's name. */
  saveSnapshot(prefix: string): Promise<string>;
}

export interface Listener {
  isUp(): boolean;
  /** Its connections end with it. */
  close(): void;
}

/** Plays one server's port 6443: on a loopback port for its private address, and with `exposure` at its public one. */
export function listen(port: number, tls: KeyPair & { ca: string }, k3s: Supervisor, exposure?: Exposure): Listener {
  const secureContext = createSecureContext({ ca: tls.ca, ...exposure?.frontProxy });
  const agent = new Agent({ keepAlive: true, secureContext });
  const sockets = new Set<Socket>();
  let isClosed = false;

  function answer(request: IncomingMessage, response: ServerResponse): void {
    const [path = ''] = (request.url ?? '').split('?');
    if (path === '/ping') return void response.end('pong');
    if (path === '/cacerts') return void response.end(tls.ca);
    if (!path.startsWith('/db/')) return passOn(request, response, k3s, agent);
    serveDb(path, request, response, k3s).catch((error: Error) => fail(response, 500, error.message));
  }

  const inner = exposure?.intercept && openUpstream(answer);
  // A certificate that does not verify ends no connection: the client may have a token too.
  const settings = exposure
    ? { ...exposure.serving, ca: exposure.clientCa, requestCert: true, rejectUnauthorized: false }
    : { cert: tls.cert, key: tls.key };
  const server = createServer(settings, (request, response) => {
    authenticate(request);
    if (inner === undefined) return answer(request, response);
    // A reset takes the TCP socket beneath TLS.
    const { remotePort, localAddress } = request.socket;
    const reset = (): void =>
      void [...sockets]
        .find((each) => each.remotePort === remotePort && each.localAddress === localAddress)
        ?.resetAndDestroy();
    void inner.origin.then((upstream) => exposure?.intercept?.(request, response, { upstream, reset }));
  });
  if (exposure) server.on('secureConnection', noteSubject);
  const publicPort = exposure?.publicAddress
    ? openPublicPort(exposure.publicAddress, API_PORT, (socket) => {
        // A firewall drops packets, so its client hears nothing at all.
        if (exposure.admits(socket.remoteAddress ?? '')) server.emit('connection', socket);
        else socket.resume();
      })
    : undefined;
  // Closing idle connections would race with their reuse, and cause resets that nobody injected.
  server.keepAliveTimeout = 0;
  server.on('connection', (socket: Socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  server.on('error', () => !isClosed && setTimeout(() => server.listen(port, LOOPBACK), 100).unref());
  server.on('listening', () => isClosed && server.close());
  server.listen(port, LOOPBACK);

  return {
    isUp: () => server.listening && !isClosed,
    close: () => {
      isClosed = true;
      server.close();
      publicPort?.close();
      inner?.close();
      for (const socket of sockets) socket.destroy();
      agent.destroy();
    },
  };
}

function passOn(request: IncomingMessage, response: ServerResponse, k3s: Supervisor, agent: Agent): void {
  const api = k3s.api();
  if (api === undefined) return fail(response, 503, 'apiserver not ready');
  const { method, url: path = '' } = request;
  const isVersion = /^\/version\/?(\?|$)/.test(path);
  const headers = { ...request.headers, ...identityOf(request) };
  for (const name of ['host', 'connection', ...(isVersion ? ['accept-encoding'] : [])]) delete headers[name];

  const upstream = send(api.server, { method, path, headers, agent }, (reply) => {
    if (isVersion && reply.statusCode === 200) {
      return void text(reply)
        .then((body) => json(response, 200, withVersion(body, k3s.version)))
        .catch(() => response.destroy());
    }
    // A watch may have nothing to say for a long time, and its client waits for the headers.
    response.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
    pipeline(reply, response, () => {});
  });
  upstream.on('error', () => response.destroy());
  response.once('close', () => response.writableFinished || upstream.destroy());
  request.pipe(upstream);
}

function withVersion(body: string, gitVersion: string): string {
  const [, major, minor] = /^v(\d+)\.(\d+)/.exec(gitVersion) ?? [];
  const emulation = { emulationMajor: major, emulationMinor: minor };
  return JSON.stringify({ ...(JSON.parse(body) as object), major, minor, ...emulation, gitVersion });
}

async function serveDb(
  path: string,
  request: IncomingMessage,
  response: ServerResponse,
  k3s: Supervisor,
): Promise<void> {
  const credentials = Buffer.from(`server:${k3s.password}`).toString('base64');
  if (request.headers.authorization !== `Basic ${credentials}`) return fail(response, 401, 'not authorized');
  const method = { '/db/info': 'GET', '/db/snapshot': 'POST' }[path];
  if (method === undefined) return fail(response, 404, 'not found');
  if (method !== request.method) return fail(response, 405, 'method not allowed');
  if (path === '/db/info') return json(response, 200, memberList(await k3s.members()));

  const { operation, name } = JSON.parse(await text(request)) as { operation?: string; name?: string[] };
  if (operation !== 'save') return fail(response, 400, 'invalid snapshot operation: the sandbox only saves');
  json(response, 200, JSON.stringify({ created: [await k3s.saveSnapshot(name?.[0] ?? 'etcd-snapshot')] }));
}

function memberList(listed: Listed[]): string {
  const members = listed.map(({ ID, name, clientURLs, isLearner, member: { host } }) => ({
    ID,
    name,
    peerURLs: [`https://${host.address}:2380`],
    clientURLs: clientURLs && [`https://${host.address}:2379`],
    isLearner,
  }));
  // k3s writes the 64-bit IDs as numbers, which JavaScript's cannot hold.
  return JSON.stringify({ members }).replace(/"ID":"(\d+)"/g, '"ID":$1');
}

function fail(response: ServerResponse, code: number, message: string): void {
  json(response, code, JSON.stringify({ kind: 'Status', apiVersion: 'v1', status: 'Failure', message, code }));
}

function json(response: ServerResponse, status: number, body: string): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(body);
}
