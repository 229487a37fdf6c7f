import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { TestProject } from 'vitest/node';
import { Suite } from './suite.ts';

declare module 'vitest' {
  export interface ProvidedContext {
    suiteUrl: string;
  }
}

/** Test files run in processes of their own, so what they share is served from this one. See suite-client.ts. */
export default async function setup(project: TestProject) {
  const suite = await Suite.create();

  const server = createServer(async (request, response) => {
    const [, action, id] = request.url!.split('/');
    const closed = new Promise((resolve) => response.once('close', resolve));
    try {
      if (action === 'lease') {
        const plane = await suite.lease();
        // The lease lasts as long as the connection, so a file that crashes still gives its plane back.
        response.write(`${JSON.stringify(plane)}\n`);
        await closed;
        return suite.release(plane.id);
      }
      if (action === 'lease-namespace') {
        const temporal = await suite.leaseNamespace();
        response.write(`${JSON.stringify(temporal)}\n`);
        await closed;
        return suite.releaseNamespace(temporal);
      }
      const actions: Record<string, () => Promise<unknown>> = {
        tools: async () => suite.tools,
        build: () => suite.build(),
        'restart-api-server': () => suite.restartApiServer(Number(id)),
      };
      response.end(`${JSON.stringify((await actions[action]()) ?? null)}\n`);
    } catch (error) {
      response.writeHead(500).end(`${JSON.stringify(String(error))}\n`);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  project.provide('suiteUrl', `http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  project.onTestsRerun(() => suite.forgetBuilds());

  return async () => {
    server.close().closeAllConnections();
    await suite.stop();
  };
}
