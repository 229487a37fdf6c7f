import { join } from 'node:path';
import { LOOPBACK } from './ports.ts';

export interface KeyPairFiles {
  cert: string;
  key: string;
}

/** Lets real kubelets in: the control plane signs their client certificates, and limits each to its own Node. */
export interface KubeletAccess {
  ca: KeyPairFiles;
  /** Where they see the API server. It goes into the server's certificate; the server still listens on loopback only. */
  address: string;
}

export interface Layout {
  dir: string;
  ports: { api: number; etcd: number; etcdPeer: number };
  etcdUrl: string;
  nodeGraceSeconds: number;
  kubelets: KubeletAccess | undefined;
  hasFrontProxy: boolean;
}

/**
 * The only kind of node address that the API server dials. Simulated nodes give loopback for it, so their made-up
 * private and public addresses are never contacted. For a node without one, `kubectl logs` fails without dialling.
 */
export const KUBELET_ADDRESS_TYPE = 'InternalDNS';

const CONTROLLERS = [
  'clusterrole-aggregation',
  'daemonset',
  'deployment',
  'disruption',
  'garbage-collector',
  'job',
  'namespace',
  'node-lifecycle',
  'persistentvolume-attach-detach',
  'persistentvolume-binder',
  'persistentvolume-protection',
  'persistentvolumeclaim-protection',
  'pod-garbage-collector',
  'replicaset',
  'root-ca-certificate-publisher',
  'serviceaccount',
  'statefulset',
  'taint-eviction',
  'token-cleaner',
  'ttl-after-finished',
];
const CERTIFICATE_CONTROLLERS = ['certificatesigningrequest-approving', 'certificatesigningrequest-signing'];

export function etcdFlags({ dir, ports }: Layout): string[] {
  const client = `http://${LOOPBACK}:${ports.etcd}`;
  const peer = `http://${LOOPBACK}:${ports.etcdPeer}`;
  return flags({
    'data-dir': join(dir, 'etcd'),
    'listen-client-urls': client,
    'advertise-client-urls': client,
    'listen-peer-urls': peer,
    'initial-advertise-peer-urls': peer,
    'initial-cluster': `default=${peer}`,
    'unsafe-no-fsync': true,
    // A single member still waits out an election before it serves.
    'heartbeat-interval': 50,
    'election-timeout': 250,
  });
}

export function apiServerFlags({ dir, ports, etcdUrl, kubelets, hasFrontProxy }: Layout): string[] {
  return flags({
    'etcd-servers': etcdUrl,
    'bind-address': LOOPBACK,
    'advertise-address': LOOPBACK,
    'secure-port': ports.api,
    'endpoint-reconciler-type': 'none',
    'cert-dir': join(dir, 'pki'),
    'token-auth-file': join(dir, 'tokens.csv'),
    'enable-bootstrap-token-auth': true,
    'authorization-mode': 'RBAC',
    'service-account-issuer': 'https://kubernetes.default.svc.cluster.local',
    'service-account-key-file': join(dir, 'accounts.key'),
    'service-account-signing-key-file': join(dir, 'accounts.key'),
    'service-cluster-ip-range': '10.43.0.0/16',
    'kubelet-preferred-address-types': KUBELET_ADDRESS_TYPE,
    // conda-forge's etcd cannot tell the cache that it is current, so watches without a version would time out.
    'watch-cache': false,
    'allow-privileged': true,
    'enable-priority-and-fairness': false,
    profiling: false,
    ...(hasFrontProxy && {
      'requestheader-client-ca-file': join(dir, 'pki', 'front-proxy-ca.crt'),
      'requestheader-username-headers': 'X-Remote-User',
      'requestheader-group-headers': 'X-Remote-Group',
      // As in k3s, so that a certificate which does not authenticate gets 401, and not 403.
      'anonymous-auth': false,
    }),
    ...(kubelets && {
      'advertise-address': kubelets.address,
      'client-ca-file': kubelets.ca.cert,
      'authorization-mode': 'Node,RBAC',
      'enable-admission-plugins': 'NodeRestriction',
    }),
  });
}

export function controllerManagerFlags(layout: Layout): string[] {
  const { kubelets } = layout;
  const controllers = [...CONTROLLERS, ...(kubelets ? CERTIFICATE_CONTROLLERS : [])];
  return flags({
    ...clientSettings(layout),
    ...(kubelets && { 'cluster-signing-cert-file': kubelets.ca.cert, 'cluster-signing-key-file': kubelets.ca.key }),
    controllers: controllers.map((name) => `${name}-controller`).join(','),
    'root-ca-file': join(layout.dir, 'ca.crt'),
    // It would otherwise create this folder under /usr.
    'flex-volume-plugin-dir': join(layout.dir, 'flex-volumes'),
    'node-monitor-period': '1s',
    'node-monitor-grace-period': `${layout.nodeGraceSeconds}s`,
    'node-eviction-rate': 100,
    'pvclaimbinder-sync-period': '2s',
  });
}

export function schedulerFlags(layout: Layout): string[] {
  return flags(clientSettings(layout));
}

function clientSettings({ dir }: Layout): Record<string, string | number | boolean> {
  return {
    kubeconfig: join(dir, 'admin.kubeconfig'),
    'leader-elect': false,
    'secure-port': 0,
    'kube-api-qps': 1000,
    'kube-api-burst': 2000,
  };
}

function flags(values: Record<string, string | number | boolean>): string[] {
  return Object.entries(values).map(([name, value]) => `--${name}=${value}`);
}
