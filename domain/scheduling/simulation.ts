// A snapshot that changes in place, for trying many placements. Each change can be rolled back.
import type { Pod } from '../objects/kubernetes.ts';
import { PodIndex } from './pod-index.ts';
import { sumOf } from './requests.ts';
import type { NodeInfo, Snapshot } from './snapshot.ts';

export class Simulation implements Snapshot {
  readonly nodes: NodeInfo[] = [];
  readonly volumes: Snapshot['volumes'];
  readonly inDoubt = 'does-not-fit';
  readonly index = new PodIndex();
  readonly #undo: (() => void)[] = [];

  constructor({ nodes, volumes }: Snapshot) {
    this.volumes = volumes;
    for (const node of nodes) this.addNode(node);
    this.#undo.length = 0;
  }

  /** Gives the simulation's own copy, which is the one to place pods on. */
  addNode(template: NodeInfo): NodeInfo {
    const node = { ...template };
    this.#insert(node, this.nodes.length);
    this.#undo.push(() => this.#extract(node));
    return node;
  }

  /** Its pods go with it. */
  removeNode(node: NodeInfo): void {
    const position = this.#extract(node);
    this.#undo.push(() => this.#insert(node, position));
  }

  place(pod: Pod, node: NodeInfo): void {
    const { pods, requested, podsWithAntiAffinity } = node;
    node.pods = [...pods, pod];
    node.requested = sumOf([requested, pod.requests]);
    if (pod.podAntiAffinity.length > 0) node.podsWithAntiAffinity = [...podsWithAntiAffinity, pod];
    this.index.add(pod, node);
    this.#undo.push(() => {
      Object.assign(node, { pods, requested, podsWithAntiAffinity });
      this.index.delete(pod);
    });
  }

  /** Gives a function that rolls back every change from now on. */
  savepoint(): () => void {
    const { length } = this.#undo;
    return () => {
      while (this.#undo.length > length) this.#undo.pop()?.();
    };
  }

  /** Rolls back whatever `work` has changed. */
  trying<T>(work: () => T): T {
    const rollBack = this.savepoint();
    const result = work();
    rollBack();
    return result;
  }

  #insert(node: NodeInfo, position: number): void {
    this.nodes.splice(position, 0, node);
    for (const pod of node.pods) this.index.add(pod, node);
  }

  #extract(node: NodeInfo): number {
    const position = this.nodes.lastIndexOf(node);
    this.nodes.splice(position, 1);
    for (const pod of node.pods) this.index.delete(pod);
    return position;
  }
}
