// First fit over a simulation, for many pods.
import type { Pod } from '../objects/kubernetes.ts';
import type { Filter } from './filter.ts';
import { BETWEEN_PODS, filterOf, NODE_ALONE } from './plugins.ts';
import type { Simulation } from './simulation.ts';
import { type NodeInfo, volumesOf } from './snapshot.ts';

/** It remembers how far pods that ask the same of a node have been refused, which keeps a search about linear. */
export class FirstFit {
  readonly #simulation: Simulation;
  readonly #nodes: readonly NodeInfo[];
  readonly #refused = new Map<string, number>();

  constructor(simulation: Simulation, nodes: readonly NodeInfo[]) {
    [this.#simulation, this.#nodes] = [simulation, nodes];
  }

  nodeFor(pod: Pod, isOpen: (node: NodeInfo) => boolean = () => true): NodeInfo | undefined {
    const simulation = this.#simulation;
    const volumes = volumesOf(simulation, pod, [...pod.claims, ...pod.ephemeralClaims]).map(({ affinity, source }) => [
      affinity,
      source.is === 'csi' && source.driver,
    ]);
    const key = JSON.stringify([pod.requests, pod.affinity, pod.tolerations, pod.hostPorts, volumes]);
    const refusesAlone = filterOf(pod, simulation, NODE_ALONE);
    let refusesBetween: Filter | undefined;
    for (let index = this.#refused.get(key) ?? 0; index < this.#nodes.length; index++) {
      const node = this.#nodes[index];
      if (!node || refusesAlone(node)) {
        if (!refusesBetween) this.#refused.set(key, index + 1);
        continue;
      }
      refusesBetween ??= filterOf(pod, simulation, BETWEEN_PODS);
      if (isOpen(node) && !refusesBetween(node)) return node;
    }
    return undefined;
  }

  /** For a node that a pod has left, and that may now take one which it refused. */
  reconsider(node: NodeInfo): void {
    const position = this.#nodes.indexOf(node);
    for (const [key, index] of this.#refused) if (index > position) this.#refused.set(key, position);
  }
}
