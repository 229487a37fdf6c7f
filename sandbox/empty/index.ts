// A Hetzner project with nothing in it, whose servers make clusters.
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type HetznerOptions, type HetznerSimulator, startHetzner } from '../hetzner/index.ts';
import { addControlRoutes } from '../machines/control.ts';
import { Machines, type MachinesOptions } from '../machines/machines.ts';
import { claimLoopbackRange } from './address-range.ts';
import { Clusters } from './clusters.ts';
import type { CreationOptions } from './created-cluster.ts';
import { servePublicBalancers } from './public-balancers.ts';

export type { ClusterInit } from './clusters.ts';
export type { CreatedCluster } from './created-cluster.ts';

const EMPTY_KUBECONFIG = 'apiVersion: v1\nkind: Config\nclusters: []\ncontexts: []\nusers: []\n';

export interface EmptyProjectOptions
  extends
    Omit<HetznerOptions, 'token'>,
    Pick<MachinesOptions, 'timing'>,
    Omit<CreationOptions, 'hcloudToken' | 'onClusterInit'> {
  /** Default: that of the API server's program. */
  k3sVersion?: string;
}

export interface EmptyProject {
  hetzner: HetznerSimulator;
  machines: Machines;
  clusters: Clusters;
  hcloudToken: string;
  /** For a spec. Each host plays the version in its own user data. */
  k3sVersion: string;
  /** A kubeconfig that names no cluster. */
  kubeconfig: string;
  /** An empty folder, for `FLEETWRIGHT_DATA_DIR`. */
  dataDir: string;
  close(): Promise<void>;
}

export async function startEmptyProject(options: EmptyProjectOptions): Promise<EmptyProject> {
  const { tools, dir, env, nodeGraceSeconds, intercept, actionMs, limits, timing } = options;
  const k3sVersion = options.k3sVersion ?? (await k3sVersionOf(tools));
  const [kubeconfig, dataDir] = [join(dir, 'empty.kubeconfig'), join(dir, 'worker-data')];
  // What an earlier sandbox left there are the credentials of clusters that ended with it.
  await rm(dataDir, { recursive: true, force: true });
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  await writeFile(kubeconfig, EMPTY_KUBECONFIG, { mode: 0o600 });

  const range = await claimLoopbackRange();
  const hcloudToken = randomBytes(32).toString('hex');
  const hetzner = await startHetzner({ actionMs, limits, token: hcloudToken });
  const { cloud } = hetzner;
  cloud.publicAddresses.ipv4Prefix = range.prefix;
  // Each cluster adds listeners.
  cloud.events.setMaxListeners(Infinity);
  const creation = { tools, dir: join(dir, 'kubernetes'), env, nodeGraceSeconds, intercept, hcloudToken };
  const machines = new Machines({ cloud, version: k3sVersion, timing }, (fleet) => new Clusters(fleet, creation));
  const { clusters } = machines;
  addControlRoutes(hetzner.control, machines);
  const closeBalancers = servePublicBalancers(cloud, clusters.routing, (server) => clusters.k3sOn(server)?.port);

  async function close(): Promise<void> {
    machines.close();
    closeBalancers();
    await Promise.all([clusters.close(), hetzner.close()]);
    range.release();
  }
  return { hetzner, machines, clusters, hcloudToken, k3sVersion, kubeconfig, dataDir, close };
}

async function k3sVersionOf(tools: string): Promise<string> {
  const { stdout } = await promisify(execFile)(join(tools, 'kube-apiserver'), ['--version']);
  return `${/v\d+\.\d+\.\d+/.exec(stdout)?.[0]}+k3s1`;
}
