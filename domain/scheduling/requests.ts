// What a pod asks of a node, added up as kube-scheduler does it.
import type { Resources } from '../objects/kubernetes.ts';

interface Container {
  restartPolicy?: string | undefined;
  resources: { requests: Resources };
}

export interface RequestingSpec {
  containers: readonly Container[];
  initContainers: readonly Container[];
  resources: { requests: Resources };
  overhead: Resources;
}

export function isSidecar(initContainer: Container): boolean {
  return initContainer.restartPolicy === 'Always';
}

function combined(all: readonly Resources[], combine: (a: number, b: number) => number): Resources {
  const result: Resources = {};
  for (const resources of all) {
    for (const name in resources) result[name] = combine(result[name] ?? 0, resources[name] ?? 0);
  }
  return result;
}

export function sumOf(all: readonly Resources[]): Resources {
  return combined(all, (a, b) => a + b);
}

/** An init container runs beside the sidecars listed before it. A pod-level request stands in for its containers'. */
export function requestsOf({ containers, initContainers, resources, overhead }: RequestingSpec): Resources {
  const together = (some: readonly Container[]): Resources => sumOf(some.map((each) => each.resources.requests));
  const starting = initContainers.map((each, index) =>
    together([...initContainers.slice(0, index).filter(isSidecar), each]),
  );
  const running = together([...containers, ...initContainers.filter(isSidecar)]);
  return sumOf([{ ...combined([...starting, running], Math.max), ...resources.requests }, overhead]);
}
