import { expect, onTestFinished, vi } from 'vitest';
import { type HetznerOptions, type HetznerSimulator, type Server, startHetzner } from '../../sandbox/hetzner/index.ts';

export const TOKEN = 'sandbox'.padEnd(64, '0');

interface WireResource {
  id: number;
  name: string | null;
  status: string;
  [field: string]: unknown;
}

interface WireAction extends WireResource {
  command: string;
  error: { code: string } | null;
}

/** Every field that some reply has. A test that reads one that its reply lacks fails on that. */
type Body = Record<
  'server' | 'image' | 'volume' | 'placement_group' | 'firewall' | 'server_type' | 'load_balancer' | 'network',
  WireResource
> &
  Record<'servers' | 'images' | 'server_types', WireResource[]> & {
    action: WireAction;
    actions: WireAction[];
    next_actions: WireAction[];
    root_password: string | null;
    error: { code: string; details: unknown };
    meta: { pagination: Record<string, number | null> };
  };

export interface Reply {
  status: number;
  headers: Headers;
  body: Body;
  /** Such as `423 locked`, or just the status if it is no error. */
  outcome: string;
}

export interface TestSimulator extends HetznerSimulator {
  call(method: string, path: string, body?: unknown): Promise<Reply>;
  create(fields?: object): Promise<Reply>;
  /** Adds a running server behind the API's back. */
  seed(name: string, fields?: object): Server;
  /** Waits until no action runs. */
  settle(): Promise<void>;
}

/** Starts a simulator that lasts for the present test. */
export async function simulator(options: Partial<HetznerOptions> = {}): Promise<TestSimulator> {
  const started = await startHetzner({ token: TOKEN, actionMs: 5, ...options });
  onTestFinished(() => started.close());
  const { cloud, endpoint } = started;

  async function call(method: string, path: string, json?: unknown): Promise<Reply> {
    const response = await fetch(endpoint + path, {
      method,
      headers: { Authorization: `Bearer ${TOKEN}`, 'Content-Type': 'application/json' },
      body: JSON.stringify(json),
    });
    const { status, headers } = response;
    const body = (status === 204 ? undefined : await response.json()) as Body;
    return { status, headers, body, outcome: response.ok ? `${status}` : `${status} ${body.error.code}` };
  }

  return {
    ...started,
    call,
    create: (fields) =>
      call('POST', '/servers', { name: 'new', server_type: 'cx23', image: 'debian-12', location: 'fsn1', ...fields }),
    seed: (name, fields) =>
      cloud.addServer({ name, serverType: 'cx23', image: 'debian-12', location: 'fsn1', ...fields }),
    settle: () =>
      vi.waitFor(
        () => expect([...cloud.actions.byId.values()].filter(({ state }) => state.status === 'running')).toEqual([]),
        { interval: 5, timeout: 4000 },
      ),
  };
}

export const NETWORK = { name: 'net', ipRange: '10.0.0.0/16', subnets: ['10.0.0.0/24', '10.0.1.0/24'] };
