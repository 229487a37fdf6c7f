// How the server of a created cluster meets its clients: with a certificate of its own, at its public address.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import type { KeyPair } from '../programs/control-plane.ts';
import { LOOPBACK } from '../programs/ports.ts';

/** Carries the subject of a client's certificate from the end of TLS to the request for the API server. */
const SUBJECT = 'x-remote-subject';

/** Takes a request in the server's stead. `upstream` is a plain HTTP origin at which the server would answer it. */
export type Interceptor = (
  request: IncomingMessage,
  response: ServerResponse,
  connection: { upstream: string; reset(): void },
) => void;

export interface Exposure {
  serving: KeyPair;
  clientCa: string;
  /** With which it vouches for a client at the API server. */
  frontProxy: KeyPair;
  publicAddress: string | null;
  /** The verdict of its firewalls on a source address. */
  admits(source: string): boolean;
  intercept?: Interceptor | undefined;
}

const subjects = new WeakMap<Socket, string>();

/**
 * For the end of a handshake. Reading the certificate also clears the error that OpenSSL keeps of a bad signature,
 * which would end the connection at its next read, where k3s answers 401.
 */
export function noteSubject(socket: TLSSocket): void {
  const { subject } = socket.getPeerCertificate() as { subject?: { CN?: string; O?: string | string[] } };
  if (!socket.authorized || !subject?.CN) return;
  subjects.set(socket, JSON.stringify({ 'x-remote-user': subject.CN, 'x-remote-group': subject.O }));
}

/** Marks a request with the subject of its connection, and drops whatever the client claims in headers. */
export function authenticate({ headers, socket }: IncomingMessage): void {
  for (const name of Object.keys(headers)) if (name.startsWith('x-remote-')) delete headers[name];
  if (subjects.has(socket)) headers[SUBJECT] = subjects.get(socket);
}

/** The headers that tell the API server what `authenticate` found. */
export function identityOf({ headers }: IncomingMessage): Record<string, string | string[]> {
  return JSON.parse(String(headers[SUBJECT] ?? '{}')) as Record<string, string | string[]>;
}

/** Serves `answer` to an interceptor. */
export function openUpstream(answer: RequestListener): { origin: Promise<string>; close(): void } {
  const server = createServer({ keepAliveTimeout: 0 }, answer).listen(0, LOOPBACK);
  const origin = once(server, 'listening').then(() => `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`);
  return { origin, close: () => void origin.then(() => server.close().closeAllConnections()) };
}
