// The conventions of the tools that build k3s clusters on Hetzner Cloud.
import type { Labels } from '../../contract/values.ts';
import type { Server } from '../objects/cloud.ts';

export type Tool = 'hetzner-k3s' | 'kube-hetzner';

export function toolOf({ name, labels }: Server): Tool | undefined {
  if (labels.cluster === undefined) return undefined;
  if (labels.provisioner === 'terraform' && labels.engine !== undefined) return 'kube-hetzner';
  return labels.role !== undefined && /-(pool-.+-worker|master)\d+$/.test(name) ? 'hetzner-k3s' : undefined;
}

/** The name of a host's pool, as far as the host's own name tells. */
export function poolInName(server: Server): string | undefined {
  const prefix = `${server.labels.cluster}-`;
  const name = server.name.startsWith(prefix) ? server.name.slice(prefix.length) : server.name;
  switch (toolOf(server)) {
    case 'hetzner-k3s':
      // Older releases put the server type before `pool`.
      return /^(?:\w+-)??pool-(.+)-worker\d+$/.exec(name)?.[1];
    case 'kube-hetzner':
      // Three random letters, after a number where the pool lists its nodes one by one.
      return name.replace(/-[a-z]{3}$/, '').replace(/-\d+$/, '');
    case undefined:
      return /^(.*?[a-z])[-_.]?\d+$/i.exec(name.replace(/\..*/, ''))?.[1];
  }
}

/** hetzner-k3s points every kubelet at this file, and writes it with this content. */
export const HETZNER_K3S_RESOLV_CONF = { path: '/etc/k8s-resolv.conf', content: 'nameserver 8.8.8.8\n' };

export function runsLeapMicro({ labels, image }: Server): boolean {
  return labels['kube-hetzner/os'] === 'leapmicro' || image?.labels['leapmicro-snapshot'] === 'yes';
}

/** How kube-hetzner finds its snapshots. */
export function kubeHetznerSelector(server: Server): Labels {
  return runsLeapMicro(server)
    ? { 'leapmicro-snapshot': 'yes', 'kube-hetzner/os': 'leapmicro', 'kube-hetzner/k8s-distro': 'k3s' }
    : { 'microos-snapshot': 'yes' };
}

/** As `handoverSteps`, for the servers. A first server that is made again would start a new, empty cluster. */
export function controlPlaneHandoverSteps(tool: Tool | undefined): string[] {
  switch (tool) {
    case 'hetzner-k3s':
      return [
        'Never run `hetzner-k3s create` or `upgrade` on this cluster again. `create` makes every numbered master again that fleetwright has replaced, and the first could start a new cluster.',
      ];
    case 'kube-hetzner':
      return [
        'Never run `terraform apply` with the kube-hetzner module on this cluster again. It makes replaced control-plane servers again, and the first could start a new cluster. Keep the network, the firewall and the load balancer.',
      ];
    case undefined:
      return [
        "Stop whatever made the control-plane servers from making them again, and from setting the targets of the API's load balancer. A first server that is made again starts a new cluster.",
      ];
  }
}

/** What keeps the other tool from undoing fleetwright's work. */
export function handoverSteps(tool: Tool | undefined): string[] {
  switch (tool) {
    case 'hetzner-k3s':
      return [
        "In hetzner-k3s's config, take the adopted pools out of worker_node_pools. Otherwise its next `create` makes every numbered worker again that fleetwright has replaced.",
        'Keep the server labels `cluster` and `role`: the firewall of hetzner-k3s selects on `cluster`.',
      ];
    case 'kube-hetzner':
      return [
        "Save Terraform's state with `terraform state pull > before-fleetwright.tfstate`, and find the workers in it with `terraform state list | grep agent`.",
        'For each adopted host, run `terraform state rm \'module.kube-hetzner.module.agents["KEY"]\'`, and the same for the volumes and addresses that have its KEY. Otherwise Terraform takes our labels off, and makes replaced servers again.',
        'Set `count = 0` in each adopted entry of agent_nodepools. Keep the entries: their subnets go with them.',
        'Check that `terraform plan` creates and destroys no server, volume or subnet.',
      ];
    case undefined:
      return [
        'If Terraform made these servers, forget each with `terraform state rm ADDRESS` and take it out of the configuration. Stop anything else that makes them again or sets their labels.',
      ];
  }
}
