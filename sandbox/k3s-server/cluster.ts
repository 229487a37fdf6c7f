import { join } from 'node:path';
import { EtcdCluster } from '../etcd/cluster.ts';
import type { EtcdOptions, MemberHost } from '../etcd/member.ts';
import type { KubeAccess } from '../kube/api.ts';
import { DEFAULT_TIMING, type Timing } from '../machines/machine.ts';
import { type ControlPlane, type ControlPlaneOptions, startControlPlane } from '../programs/control-plane.ts';
import { initialHosts } from './hosts.ts';

type ProgramOptions = Omit<ControlPlaneOptions, 'etcdUrl' | 'twinOf' | 'signal'>;

/** What the servers of one k3s cluster share. */
export interface K3sCluster {
  etcd: EtcdCluster;
  /** Of the one API server that stands in for every server's own. Undefined while it starts. */
  api: KubeAccess | undefined;
  /** Of the server token. */
  password: string;
  /** The first server's config.yaml. */
  config: Record<string, unknown>;
}

/** A control plane on an etcd cluster of its own, whose members the machines stop, start and replace. */
export interface ReplicatedControlPlane extends ControlPlane {
  etcd: EtcdCluster;
  options: ProgramOptions & EtcdOptions;
}

export async function startReplicatedControlPlane(
  hosts: number | MemberHost[],
  given: ProgramOptions & { timing?: Partial<Timing> },
): Promise<ReplicatedControlPlane> {
  const timing = { ...DEFAULT_TIMING, ...given.timing };
  // No heartbeat gets through during an election, and that alone must not make a Node NotReady.
  const nodeGraceSeconds = given.nodeGraceSeconds ?? Math.max(8, Math.ceil((5 * timing.electionMs) / 1000));
  const options = { ...given, timing, nodeGraceSeconds };
  const founders = typeof hosts === 'number' ? initialHosts(hosts) : hosts;
  const etcd = await EtcdCluster.create({ ...options, dir: join(options.dir, 'members') }, founders);
  // The API server has enough to load before it first asks etcd.
  const [bootstrap, started] = await Promise.allSettled([
    etcd.bootstrap(),
    startControlPlane({ ...options, etcdUrl: etcd.url }),
  ]);
  const stop = async (): Promise<void> => {
    await Promise.all([etcd.stop(), started.status === 'fulfilled' && started.value.stop()]);
  };
  if (bootstrap.status === 'fulfilled' && started.status === 'fulfilled') {
    return { ...started.value, etcd, options, stop };
  }
  await stop();
  throw [bootstrap, started].find((result) => result.status === 'rejected')?.reason;
}

/**
 * The cluster that a server with `cluster-init` makes beside the sandbox's own. It has the same certificate and
 * administrator, so that a client can be misled, and neither controllers nor Nodes. Its one member is not started.
 */
export async function createOtherCluster(
  { options }: ReplicatedControlPlane,
  host: MemberHost,
  settings: Pick<K3sCluster, 'password' | 'config'>,
  signal: AbortSignal,
): Promise<K3sCluster> {
  const dir = join(options.dir, 'members', `cluster-of-${host.node}-${Date.now()}`);
  const etcd = await EtcdCluster.create({ ...options, dir: join(dir, 'members') }, [host]);
  const cluster: K3sCluster = { ...settings, etcd, api: undefined };
  if (signal.aborted) await etcd.stop();
  signal.throwIfAborted();
  signal.addEventListener('abort', () => void etcd.stop());
  startControlPlane({ ...options, dir, etcdUrl: etcd.url, twinOf: options.dir, signal }).then(
    ({ admin }) => (cluster.api = admin),
    // Its server lost power meanwhile. The listener then goes on saying that the API server is not ready.
    () => {},
  );
  return cluster;
}
