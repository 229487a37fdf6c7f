import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { LOOPBACK } from '../programs/ports.ts';
import { liveKubelet } from './machine.ts';
import type { PodRunner } from './pod-runner.ts';
import type { World } from './world.ts';

/** Serves `pods/log` to the API server for every kubelet, until the world ends. Returns the port. */
export async function serveLogs(world: World, pods: PodRunner, tls: { cert: string; key: string }): Promise<number> {
  const server = createServer(tls, (request, response) => {
    const [path = '', query] = (request.url ?? '').split('?');
    const pod = world.pods.get(/^\/containerLogs\/([^/]+\/[^/]+)\//.exec(path)?.[1] ?? '');
    if (pod === undefined) return void response.writeHead(404).end('A simulated kubelet serves only logs.');
    if (liveKubelet(world.machineOf(pod.spec?.nodeName ?? '')) === undefined) return void response.destroy();
    const tail = Number(new URLSearchParams(query).get('tailLines') ?? Infinity);
    const lines = pods.outputOf(pod).map((line) => `${line}\n`);
    response
      .writeHead(200, { 'content-type': 'text/plain' })
      .end(lines.slice(Math.max(0, lines.length - tail)).join(''));
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  world.signal.addEventListener('abort', () => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}
