// Where fleetwright's own files are on a host, and what must keep clear of them.
import { posix } from 'node:path';
import { Failure } from '../../contract/failures.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import type { UserDataInput } from './input.ts';

export const PATHS = {
  k3sConfig: '/etc/rancher/k3s/config.yaml',
  k3sDropIn: '/etc/rancher/k3s/config.yaml.d/50-fleetwright.yaml',
  unitDropIn: '/etc/systemd/system/k3s-agent.service.d/50-fleetwright.conf',
  resolvedDropIn: '/etc/systemd/resolved.conf.d/50-fleetwright.conf',
  network: '/etc/systemd/network/90-fleetwright.network',
  hcUtilsDropIn: '/etc/systemd/system/hc-net-ifup@.service.d/50-fleetwright.conf',
  ifUpHook: '/etc/network/if-up.d/50-fleetwright',
  script: '/var/lib/fleetwright/join.sh',
  installer: '/var/lib/fleetwright/install-k3s.sh',
} as const;

export const SERVER_PATHS = {
  unitDropIn: '/etc/systemd/system/k3s.service.d/50-fleetwright.conf',
  ca: '/var/lib/fleetwright/ca.crt',
  tls: '/var/lib/rancher/k3s/server/tls',
  tokens: '/etc/rancher/k3s/tokens',
  /** k3s takes this folder to mean that the server has a cluster. */
  etcdLog: '/var/lib/rancher/k3s/server/db/etcd/member/wal',
} as const;

/** Refuses files that would replace one another, and volumes that would be mounted over a file. */
export function checkPaths({ poolName, pool, secretFiles, volumes }: UserDataInput): void {
  const files = [
    ...[...Object.values(PATHS), ...(isControlPlanePool(pool) ? Object.values(SERVER_PATHS) : [])].map((path) => ({
      path,
      owner: "fleetwright's own file",
    })),
    ...secretFiles.map(({ path }) => ({ path: posix.resolve('/', path), owner: "the worker's secret file" })),
    ...pool.cloudInit.files.map(({ path }) => ({ path, owner: 'the file' })),
  ];
  for (const [index, file] of files.entries()) {
    const what = `In pool ${poolName}, ${file.owner} ${file.path}`;
    const earlier = files.slice(0, index).find(({ path }) => within(path, file.path) || within(file.path, path));
    if (earlier) {
      throw new Failure('InvalidSpec', `${what} collides with ${earlier.owner} ${earlier.path}. Give it another path.`);
    }
    const volume = volumes.find(({ mount }) => within(file.path, mount));
    if (volume) {
      throw new Failure(
        'InvalidSpec',
        `${what} would be hidden by the volume at ${volume.mount}. Mount that elsewhere, or write the file in cloudInit.commands.`,
      );
    }
  }
}

function within(path: string, folder: string): boolean {
  return `${path}/`.startsWith(`${folder}/`);
}
