import { createServer, type Socket } from 'node:net';

const RETRY_MS = 100;

export interface PublicPort {
  /** Its connections end with it. */
  close(): void;
}

/** Accepts TCP connections at a loopback address that plays a public one. Its last holder may still be letting go. */
export function openPublicPort(host: string, port: number, accept: (socket: Socket) => void): PublicPort {
  if (!host.startsWith('127.')) throw new Error(`${host} is not a loopback address.`);
  const sockets = new Set<Socket>();
  let isClosed = false;
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket.on('error', () => {}).once('close', () => sockets.delete(socket)));
    accept(socket);
  });
  server.on('error', () => setTimeout(() => isClosed || server.listen(port, host), RETRY_MS).unref());
  server.on('listening', () => isClosed && server.close());
  server.listen(port, host);
  return {
    close: () => {
      isClosed = true;
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
