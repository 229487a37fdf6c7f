import type { Node, NodeStatus } from '../kube/objects.ts';
import { KUBELET_ADDRESS_TYPE } from '../programs/control-plane-flags.ts';
import { LOOPBACK } from '../programs/ports.ts';
import { type IpFamily, podRanges, PROVIDED_IP } from './addresses.ts';
import type { NodeSettings } from './k3s-config.ts';
import type { Machine } from './machine.ts';

export const UNINITIALIZED_TAINT = 'node.cloudprovider.kubernetes.io/uninitialized';

/** The Node that a kubelet registers. */
export function newNode(
  { server, bootId }: Machine,
  settings: NodeSettings,
  { ready, kubeletPort, ipFamilies }: { ready: boolean; kubeletPort: number; ipFamilies: readonly IpFamily[] },
): Node {
  const { name, version, externalCloudProvider: external } = settings;
  const { cores, memory, disk, architecture } = server.serverType;
  const arch = architecture === 'arm' ? 'arm64' : 'amd64';
  const privateIp = server.privateNet[0]?.ip ?? '';
  const capacity = { cpu: `${cores}`, memory: `${memory}Gi`, 'ephemeral-storage': `${disk}G`, pods: '110' };
  const uninitialized = { key: UNINITIALIZED_TAINT, value: 'true', effect: 'NoSchedule' };
  // Beside an external cloud controller, k3s gives the kubelet its node-ip only if that is of one family.
  const [nodeIp, ...otherIps] = settings.nodeIps;
  const provided = external && nodeIp !== undefined && otherIps.length === 0 && { [PROVIDED_IP]: nodeIp };
  const ranges = podRanges(server, ipFamilies);
  return {
    metadata: {
      name,
      labels: {
        'kubernetes.io/hostname': name,
        'kubernetes.io/os': 'linux',
        'kubernetes.io/arch': arch,
        ...settings.labels,
      },
      annotations: {
        ...provided,
        'k3s.io/hostname': name,
        'k3s.io/internal-ip': privateIp,
        'k3s.io/node-args': JSON.stringify(settings.args),
        'k3s.io/node-env': '{}',
        'volumes.kubernetes.io/controller-managed-attach-detach': 'true',
      },
    },
    // Without Hetzner's cloud controller, the one built into k3s names the provider.
    spec: external
      ? { ...ranges, taints: [...settings.taints, uninitialized] }
      : { ...ranges, taints: settings.taints, providerID: `k3s://${name}` },
    status: {
      capacity,
      allocatable: { ...capacity, cpu: `${cores * 1000 - settings.reservedMillicores}m` },
      conditions: conditions(ready),
      addresses: [
        { type: 'InternalIP', address: privateIp },
        ...(server.publicIpv4 === null ? [] : [{ type: 'ExternalIP', address: server.publicIpv4 }]),
        { type: 'Hostname', address: name },
        { type: KUBELET_ADDRESS_TYPE, address: LOOPBACK },
      ],
      daemonEndpoints: { kubeletEndpoint: { Port: kubeletPort } },
      nodeInfo: {
        architecture: arch,
        operatingSystem: 'linux',
        osImage: server.image.description,
        kernelVersion: 'simulated',
        containerRuntimeVersion: 'simulated://1',
        kubeletVersion: version,
        kubeProxyVersion: '',
        machineID: `${server.id}`,
        systemUUID: `${server.id}`,
        bootID: bootId,
      },
    },
  };
}

/** The conditions that a kubelet posts at the moment it becomes, or stops being, ready. */
export function conditions(ready: boolean): NodeStatus['conditions'] {
  const now = new Date().toISOString();
  return [
    ['MemoryPressure', 'False', 'KubeletHasSufficientMemory', 'kubelet has sufficient memory available'] as const,
    ['DiskPressure', 'False', 'KubeletHasNoDiskPressure', 'kubelet has no disk pressure'] as const,
    ['PIDPressure', 'False', 'KubeletHasSufficientPID', 'kubelet has sufficient PID available'] as const,
    ready
      ? (['Ready', 'True', 'KubeletReady', 'kubelet is posting ready status'] as const)
      : (['Ready', 'False', 'KubeletNotReady', 'container runtime network not ready'] as const),
  ].map(([type, status, reason, message]) => ({
    type,
    status,
    reason,
    message,
    lastHeartbeatTime: now,
    lastTransitionTime: now,
  }));
}

/** Makes the garbage collector remove an object with its Node. */
export function ownedBy({ metadata: { name, uid } }: Node): object {
  return { name, ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name, uid }] };
}
