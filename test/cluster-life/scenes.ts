// What the tests of a cluster's life share.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import type { EmptyProjectRig } from '../harness/empty-project.ts';
import type { Exchange } from '../harness/fault-rules.ts';
import type { Run } from '../harness/runs.ts';

export const POOL = { count: 1, serverTypes: ['cx33'], locations: ['fsn1'] };
export const MEMBERS = { count: 1, serverTypes: ['cx23'], locations: ['fsn1', 'nbg1', 'hel1'] };

export function specFor({ k3sVersion }: { k3sVersion: string }, more: object = {}) {
  return {
    apiVersion: 'fleetwright/v1',
    name: 'sandbox',
    k3s: { version: k3sVersion },
    api: { allowedRanges: ['127.0.0.1'] },
    controlPlane: MEMBERS,
    pools: { workers: POOL },
    timeouts: { ready: '90s', stable: '0s', drain: '1m', gate: '90s', api: '30s' },
    ...more,
  };
}

export function keyFiles(rig: EmptyProjectRig, cluster = 'sandbox') {
  const dir = join(rig.env.FLEETWRIGHT_DATA_DIR, 'clusters', cluster);
  return existsSync(dir) ? readdirSync(dir).map((name) => join(dir, name)) : [];
}

/** One of each, one `cluster-init`, and exactly the spec's hosts, each with a Node and none with the keys. */
export async function expectWhole(rig: EmptyProjectRig, { members = 1, workers = 1 } = {}) {
  const { kube, servers } = rig.cluster();
  expect(rig.project()).toMatchObject({
    networks: ['sandbox'],
    firewalls: ['sandbox-api'],
    loadBalancers: ['sandbox-api'],
  });
  expect(rig.clusterInits).toHaveLength(1);
  expect(servers('control-plane')).toHaveLength(members);
  expect(rig.cloud.servers.all()).toHaveLength(members + workers);
  expect((await kube.list('Node')).map(({ metadata }) => metadata.name).sort()).toEqual(rig.project().servers);
  for (const { userData } of rig.cloud.servers.all()) expect(userData).not.toMatch(/PRIVATE KEY|cluster-init/);
}

export function claim(name: string) {
  const resources = { requests: { storage: '10Gi' } };
  const volumes = [{ name, persistentVolumeClaim: { claimName: name } }];
  return [
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name },
      spec: { accessModes: ['ReadWriteOnce'], resources },
    },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name },
      spec: {
        selector: { matchLabels: { app: name } },
        template: { metadata: { labels: { app: name } }, spec: { containers: [{ name, image: 'app' }], volumes } },
      },
    },
  ];
}

export const SERVICE = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'web' },
  spec: { type: 'LoadBalancer', selector: { app: 'web' }, ports: [{ port: 80 }] },
};

/**
 * Starts a run again and again until `isEnough`. Each is terminated at the first kind of write that none before it has
 * made, after the API has done the work. Gives those kinds.
 */
export async function terminatedAtEachWrite(rig: EmptyProjectRig, start: () => Promise<Run>, isEnough: () => unknown) {
  const seen: string[] = [];
  const kindOf = ({ method, path }: Exchange) => `${method} ${path.replace(/\d+/, 'ID')}`;
  const isNew = (exchange: Exchange) =>
    exchange.method !== 'GET' && !/accessreviews|events/.test(exchange.path) && !seen.includes(kindOf(exchange));
  while (!(await isEnough())) {
    const after = async (exchange: Exchange) => {
      seen.push(kindOf(exchange));
      await (await run).terminate();
      await sleep(600);
    };
    rig.proxy.inject({ when: isNew, nth: 1, effect: { after } });
    const run = start();
    expect((await rig.failure(await run)).type).toBe('TerminatedFailure');
  }
  return seen;
}
