import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { Hono } from 'hono';
import { Cloud } from './cloud.ts';
import { createControl } from './control.ts';
import { Faults } from './faults.ts';
import { createGateway } from './gateway.ts';
import type { Limits, LoggedRequest } from './types.ts';

export type { Cloud } from './cloud.ts';
export type { CreateFault, CreateOutcome, FaultEffect, Faults, RequestFault } from './faults.ts';
export type * from './types.ts';

export interface HetznerOptions {
  token: string;
  /** How long an action takes; 200 by default. A create takes two: one to make the server and one to start it. */
  actionMs?: number;
  limits?: Partial<Limits>;
}

export interface HetznerSimulator {
  /** The value for `HCLOUD_ENDPOINT`. It ends in `/v1`. */
  endpoint: string;
  /** The value for `FLEETWRIGHT_ADDRESS_URL`. It gives the caller's address as plain text, as ip.hetzner.com does. */
  addressUrl: string;
  /** A second token of the project, which may only read. */
  readOnlyToken: string;
  cloud: Cloud;
  faults: Faults;
  /** Every request to the API, oldest first. */
  requests: LoggedRequest[];
  /** Takes more routes at any time, below `/control`: `control.get('/machines', …)` serves `/control/machines`. */
  control: Hono;
  close(): Promise<void>;
}

/** Starts a stateful simulator of the Hetzner Cloud API on a free loopback port. */
export async function startHetzner({ token, actionMs = 200, limits = {} }: HetznerOptions): Promise<HetznerSimulator> {
  const cloud = new Cloud(actionMs, limits);
  const faults = new Faults();
  const requests: LoggedRequest[] = [];
  const control = createControl(cloud, faults, requests);
  const readOnlyToken = randomBytes(32).toString('hex');
  const gateway = createGateway({ token, readOnlyToken, cloud, faults, requests });

  const listener = getRequestListener(
    (request, { incoming }) => {
      const { pathname } = new URL(request.url);
      if (pathname === '/address') return new Response(`${incoming.socket.remoteAddress}\n`);
      return pathname.startsWith('/v1/') ? gateway(request, incoming.socket) : control.fetch(request);
    },
    // The clients under test may share this process, and must keep Node's own Request and Response.
    { overrideGlobalObjects: false },
  );
  // Closing idle connections would race with their reuse, and cause resets that nobody injected.
  const server = createServer({ keepAliveTimeout: 0 }, (incoming, outgoing) => void listener(incoming, outgoing));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;

  async function close(): Promise<void> {
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
    cloud.actions.clear();
  }

  const origin = `http://127.0.0.1:${port}`;
  return {
    endpoint: `${origin}/v1`,
    addressUrl: `${origin}/address`,
    readOnlyToken,
    cloud,
    faults,
    requests,
    control,
    close,
  };
}
