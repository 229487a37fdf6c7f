import { randomBytes } from 'node:crypto';
import { startAddOns } from '../add-ons/index.ts';
import { admits } from '../hetzner/firewalls.ts';
import type { Labels, Server } from '../hetzner/index.ts';
import { type ReplicatedControlPlane, startReplicatedControlPlane } from '../k3s-server/cluster.ts';
import type { Exposure, Interceptor } from '../k3s-server/exposure.ts';
import { REQUEST_TIMEOUT_MS } from '../k3s-server/index.ts';
import { K3sServers } from '../k3s-server/servers.ts';
import { passwordOf, serverTokenOf } from '../k3s-server/token.ts';
import { KubeApi } from '../kube/api.ts';
import { Resources } from '../kube/resources.ts';
import { ClusterNodes, type Fleet } from '../machines/cluster-nodes.ts';
import type { NodeSettings } from '../machines/k3s-config.ts';
import { API_PORT } from '../names.ts';
import type { ControlPlaneOptions } from '../programs/control-plane.ts';
import { LOOPBACK } from '../programs/ports.ts';
import { createAuthority, issue } from './certificates.ts';
import { type Authorities, certificateNames } from './k3s-tls.ts';

export interface CreationOptions extends Pick<ControlPlaneOptions, 'tools' | 'dir' | 'env' | 'nodeGraceSeconds'> {
  hcloudToken: string;
  /** Gets every request to a server's port 6443. For tests that watch them, or break them. */
  intercept?: ((server: Server) => Interceptor) | undefined;
  onClusterInit: (server: Server) => void;
}

/** A cluster that a server with `cluster-init` has made. */
export interface CreatedCluster {
  /** Those of its first server, when that booted. */
  labels: Labels;
  controlPlane: ReplicatedControlPlane;
  /** As an administrator, past the servers' listeners and firewalls. */
  kube: Resources;
  servers: K3sServers;
  nodes: ClusterNodes;
  /** In the secure form. */
  serverToken: string;
  serverCa: string;
  /** The IDs of the volumes that its CSI driver has made. */
  volumeIds: ReadonlySet<number>;
  stop(): Promise<void>;
}

/** Starts the programs of a new cluster. Its one etcd member is that of `first`, whose k3s has yet to start. */
export async function createCluster(
  fleet: Fleet,
  first: { server: Server; settings: NodeSettings; authorities: Authorities },
  { hcloudToken, intercept, onClusterInit, ...programs }: CreationOptions,
): Promise<CreatedCluster> {
  const {
    authorities,
    settings: { name, token, config },
  } = first;
  const labels = { ...first.server.labels };
  const serverCa = authorities.server.cert;
  const frontProxyCa = await createAuthority('front-proxy-ca');
  const frontProxy = await issue(frontProxyCa, { usage: 'client', user: 'front-proxy', groups: [] });
  const serving = await issue(authorities.server, { usage: 'server', names: [LOOPBACK, 'localhost'] });
  const controlPlane = await startReplicatedControlPlane(
    [{ node: name, address: first.server.privateNet[0]?.ip ?? '' }],
    {
      ...programs,
      timing: fleet.timing,
      pki: { serverCa, serving, frontProxyCa: frontProxyCa.cert },
    },
  );

  const password = passwordOf(token ?? randomBytes(16).toString('hex'));
  const agentToken = typeof config['agent-token'] === 'string' ? config['agent-token'] : password;
  const nodes = new ClusterNodes(fleet, { ...controlPlane, agentToken });
  const kube = new Resources(new KubeApi(controlPlane.admin));
  const stop = (): Promise<void> => {
    nodes.close();
    kube.api.close();
    return controlPlane.stop();
  };
  const expose = async (server: Server, settings: NodeSettings): Promise<Exposure> => ({
    serving: await issue(authorities.server, { usage: 'server', names: certificateNames(settings) }),
    clientCa: authorities.client.cert,
    frontProxy,
    publicAddress: server.publicIpv4,
    admits: (source) => admits(server, fleet.cloud.firewalls.all(), source, API_PORT),
    intercept: intercept?.(server),
  });

  try {
    const servers = new K3sServers(nodes.world, controlPlane, { password, config }, { expose, onClusterInit });
    nodes.world.servers = servers;
    const hasHelm = config['disable-helm-controller'] !== true;
    const [{ volumeIds }] = await Promise.all([
      startAddOns(nodes, { hcloudToken, hasHelm }),
      servers.snapshots.defineKind(),
    ]);
    await nodes.start();
    nodes.world.api.timeoutMs = REQUEST_TIMEOUT_MS;
    const serverToken = serverTokenOf(serverCa, password);
    return { labels, controlPlane, kube, servers, nodes, serverToken, serverCa, volumeIds, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
