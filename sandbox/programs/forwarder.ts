import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { freePort, LOOPBACK } from './ports.ts';

export interface Forwarder {
  port: number;
  /** Ends the connections that go to this port. */
  disconnect(port: number): void;
  close(): void;
}

/** Passes each TCP connection on to the loopback port that `choose` gives for it, or drops it if there is none. */
export async function startForwarder(
  choose: (client: Socket) => Promise<number | undefined> | number | undefined,
): Promise<Forwarder> {
  const targets = new Map<Socket, number | undefined>();

  async function forward(client: Socket): Promise<void> {
    targets.set(client, undefined);
    client.on('error', () => {}).once('close', () => targets.delete(client));
    const port = await choose(client);
    if (port === undefined || client.destroyed) return void client.destroy();
    targets.set(client, port);
    const upstream = connect({ host: LOOPBACK, port, noDelay: true }).on('error', () => client.destroy());
    client.once('close', () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  }

  const server = createServer({ noDelay: true }, (client) => void forward(client));
  const port = await freePort();
  await once(server.listen(port, LOOPBACK), 'listening');
  return {
    port,
    disconnect: (gone) => targets.forEach((target, client) => target === gone && client.destroy()),
    close: () => {
      server.close();
      for (const client of targets.keys()) client.destroy();
    },
  };
}
