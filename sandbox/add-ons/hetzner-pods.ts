import type { Labels } from '../hetzner/index.ts';
import type { Informer } from '../kube/informer.ts';
import { keyOf, type Kinds, type Pod } from '../kube/objects.ts';
import type { ClusterNodes } from '../machines/cluster-nodes.ts';
import { CLOUD_CONTROLLER, COMPONENT_LABEL, CSI_CONTROLLER, CSI_PLUGIN } from './charts.ts';

export interface CsiSettings {
  extraLabels: Labels;
}

/**
 * Tells from the pods of Hetzner's charts which controllers work. A pod counts while the API says that it runs, so one
 * on a dead host does too: waiting five minutes for its eviction would prove nothing.
 */
export class HetznerPods {
  readonly #nodes: ClusterNodes;
  readonly #secrets: Informer<Kinds['Secret']>;
  readonly #token: string;
  /** By the pod's key. */
  readonly #controllers = new Map<string, Pod>();
  /** Node names, by the pod's key. */
  readonly #plugins = new Map<string, string | undefined>();

  constructor(nodes: ClusterNodes, secrets: Informer<Kinds['Secret']>, hcloudToken: string) {
    this.#nodes = nodes;
    this.#secrets = secrets;
    this.#token = hcloudToken;
    nodes.world.pods.onChange((pod, deleted) => this.#note(pod, !deleted && pod.status?.phase === 'Running'));
    // The others are tokens and node passwords, of which each host brings one.
    secrets.onChange(({ type }) => type === 'Opaque' && this.#resync());
  }

  cloudController(): { network: number | undefined } | undefined {
    const pod = this.#working(CLOUD_CONTROLLER);
    return pod && { network: this.#networkOf(pod) };
  }

  csiController(): CsiSettings | undefined {
    const pod = this.#working(CSI_CONTROLLER);
    if (pod === undefined) return undefined;
    const pairs = this.#variable(pod, 'HCLOUD_VOLUME_EXTRA_LABELS')?.split(',').filter(Boolean) ?? [];
    return { extraLabels: Object.fromEntries(pairs.map((pair) => pair.split('=') as [string, string])) };
  }

  hasCsiPlugin(nodeName: string): boolean {
    return [...this.#plugins.values()].includes(nodeName);
  }

  isFailing(pod: Pod): boolean {
    if (componentOf(pod) !== CLOUD_CONTROLLER && componentOf(pod) !== CSI_CONTROLLER) return false;
    const lacksNetwork = this.#variable(pod, 'HCLOUD_NETWORK') !== undefined && this.#networkOf(pod) === undefined;
    return lacksNetwork || this.#variable(pod, 'HCLOUD_TOKEN') !== this.#token;
  }

  #note(pod: Pod, isRunning: boolean): void {
    if (componentOf(pod) === undefined) return;
    if (componentOf(pod) === CSI_PLUGIN) {
      if (isRunning) this.#plugins.set(keyOf(pod), pod.spec?.nodeName);
      else this.#plugins.delete(keyOf(pod));
      return this.#wakeHostOf(pod);
    }
    if (isRunning) this.#controllers.set(keyOf(pod), pod);
    else this.#controllers.delete(keyOf(pod));
    this.#resync();
  }

  #resync(): void {
    for (const pod of this.#controllers.values()) this.#wakeHostOf(pod);
    const pod = this.#working(CLOUD_CONTROLLER);
    if (pod === undefined) return;
    const family = this.#variable(pod, 'HCLOUD_INSTANCES_ADDRESS_FAMILY');
    const addressFamily = family === 'ipv6' || family === 'dualstack' ? family : 'ipv4';
    const networking = this.#networkOf(pod) !== undefined;
    this.#nodes.resyncCloudController({ deletesNodes: true, networking, addressFamily });
  }

  #wakeHostOf({ spec }: Pod): void {
    const machine = this.#nodes.world.machineOf(spec?.nodeName ?? '');
    if (machine) this.#nodes.wake(machine);
  }

  #working(component: string): Pod | undefined {
    return [...this.#controllers.values()].find((pod) => componentOf(pod) === component && !this.isFailing(pod));
  }

  #networkOf(pod: Pod): number | undefined {
    return this.#nodes.world.cloud.networks.find(this.#variable(pod, 'HCLOUD_NETWORK') ?? '')?.id;
  }

  /** Undefined if the pod does not ask for it, and empty if its Secret lacks it. */
  #variable({ metadata, spec }: Pod, name: string): string | undefined {
    const variable = spec?.containers[0]?.env?.find((each) => each.name === name);
    const source = variable?.valueFrom?.secretKeyRef;
    if (source === undefined) return variable?.value;
    return atob(this.#secrets.get(`${metadata.namespace}/${source.name}`)?.data?.[source.key] ?? '');
  }
}

function componentOf({ metadata }: Pod): string | undefined {
  return metadata.labels?.[COMPONENT_LABEL];
}
