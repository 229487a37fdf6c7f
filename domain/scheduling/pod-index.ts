// Finds the pods that a selector may match, and those whose anti-affinity may match a pod, without a pass over all.
import type { Pod, Requirement } from '../objects/kubernetes.ts';
import { selects } from '../objects/selectors.ts';
import type { NodeInfo, Resident, ResidentLookup, Snapshot } from './snapshot.ts';

/** The key of whatever has no label to be found by. */
const ANY = '';

/** A pod that the selector matches has one of these labels. */
function keysOf(selector: readonly Requirement[]): string[] {
  const first = selector.find(({ operator }) => operator === 'In');
  return first ? [...new Set(first.values)].map((value) => `${first.key}=${value}`) : [ANY];
}

function labelsOf({ labels }: Pod): string[] {
  return [ANY, ...Object.entries(labels).map(([key, value]) => `${key}=${value}`)];
}

function repelledBy({ podAntiAffinity }: Pod): string[] {
  return podAntiAffinity.flatMap(({ selector }) => (selector ? keysOf(selector) : []));
}

type Entries = Map<string, Map<Pod, NodeInfo>>;

export class PodIndex implements ResidentLookup {
  readonly #byLabel: Entries = new Map();
  readonly #byRepelledLabel: Entries = new Map();

  add(pod: Pod, node: NodeInfo): void {
    for (const [entries, keys] of this.#placesOf(pod)) {
      for (const key of keys) entries.set(key, (entries.get(key) ?? new Map<Pod, NodeInfo>()).set(pod, node));
    }
  }

  delete(pod: Pod): void {
    for (const [entries, keys] of this.#placesOf(pod)) for (const key of keys) entries.get(key)?.delete(pod);
  }

  mayMatch(selector: readonly Requirement[]): Resident[] {
    return keysOf(selector).flatMap((key) => [...(this.#byLabel.get(key) ?? [])]);
  }

  mayRepel(pod: Pod): Resident[] {
    return this.#byRepelledLabel.size === 0
      ? []
      : labelsOf(pod).flatMap((key) => [...(this.#byRepelledLabel.get(key) ?? [])]);
  }

  #placesOf(pod: Pod): [Entries, string[]][] {
    return [
      [this.#byLabel, labelsOf(pod)],
      [this.#byRepelledLabel, repelledBy(pod)],
    ];
  }
}

/** At least the pods that the selector matches. Undefined selects no pod. */
export function residentsMatching(
  { nodes, index }: Snapshot,
  selector: readonly Requirement[] | undefined,
): Resident[] {
  if (!selector) return [];
  return (
    index?.mayMatch(selector) ??
    nodes.flatMap((node) => node.pods.filter((pod) => selects(selector, pod.labels)).map((pod) => [pod, node] as const))
  );
}

/** At least the pods that have an anti-affinity with this one. */
export function residentsRepelling({ nodes, index }: Snapshot, pod: Pod): Resident[] {
  return (
    index?.mayRepel(pod) ??
    nodes
      .filter((node) => node.podsWithAntiAffinity.length > 0)
      .flatMap((node) => node.podsWithAntiAffinity.map((each) => [each, node] as const))
  );
}
