// The scheduler's InterPodAffinity filter.
import { own } from '../../contract/collections.ts';
import { qualified } from '../../contract/text/words.ts';
import type { Pod, PodAffinityTerm } from '../objects/kubernetes.ts';
import { selects } from '../objects/selectors.ts';
import type { Filter } from './filter.ts';
import { residentsMatching, residentsRepelling } from './pod-index.ts';
import type { NodeInfo, Resident, Snapshot } from './snapshot.ts';

const NAMESPACE_NAME = 'kubernetes.io/metadata.name';

/** The worker may not read a namespace's labels, so a selector on any but its name gives `maybe`. */
function matches(term: PodAffinityTerm, owner: Pod, other: Pod): 'yes' | 'maybe' | 'no' {
  const { selector, namespaces, namespaceSelector } = term;
  const namespace = other.namespace ?? '';
  if (!selector || !selects(selector, other.labels)) return 'no';
  if (namespaces.includes(namespace)) return 'yes';
  if (!namespaceSelector) return namespaces.length === 0 && owner.namespace === other.namespace ? 'yes' : 'no';
  const byName = namespaceSelector.filter(({ key }) => key === NAMESPACE_NAME);
  if (!selects(byName, { [NAMESPACE_NAME]: namespace })) return 'no';
  return byName.length === namespaceSelector.length ? 'yes' : 'maybe';
}

function domainOf(node: NodeInfo, key: string): string | undefined {
  const value = own(node.labels, key);
  return value === undefined ? undefined : `${key}=${value}`;
}

/** Applies in both directions: the pod's terms against the pods that are there, and theirs against it. */
export function podAntiAffinity(pod: Pod, snapshot: Snapshot): Filter {
  const [repelling, keys] = [new Map<string | undefined, Pod>(), new Set<string>()];
  const note = (term: PodAffinityTerm, owner: Pod, target: Pod, [resident, node]: Resident): void => {
    const match = matches(term, owner, target);
    const repels = match === 'yes' || (match === 'maybe' && snapshot.inDoubt === 'does-not-fit');
    const domain = repels ? domainOf(node, term.topologyKey) : undefined;
    if (domain === undefined) return;
    repelling.set(domain, resident);
    keys.add(term.topologyKey);
  };
  for (const term of pod.podAntiAffinity)
    for (const resident of residentsMatching(snapshot, term.selector)) note(term, pod, resident[0], resident);
  for (const resident of residentsRepelling(snapshot, pod))
    for (const term of resident[0].podAntiAffinity) note(term, resident[0], pod, resident);
  if (keys.size === 0) return () => undefined;
  return (node) => {
    const [resident] = [...keys].flatMap((key) => repelling.get(domainOf(node, key)) ?? []);
    return resident && `a pod anti-affinity with ${qualified(resident)}`;
  };
}

/** Only a pod that matches every term counts. The first of a group that selects itself may go anywhere. */
export function podAffinity(pod: Pod, snapshot: Snapshot): Filter {
  const terms = pod.podAffinity;
  if (terms.length === 0) return () => undefined;
  const domainsOf = (node: NodeInfo): (string | undefined)[] => terms.map((term) => domainOf(node, term.topologyKey));
  const mayMatch = (other: Pod): boolean => terms.every((term) => matches(term, pod, other) !== 'no');
  const doesMatch = (other: Pod): boolean => terms.every((term) => matches(term, pod, other) === 'yes');
  const [attracts, isThere] = snapshot.inDoubt === 'does-not-fit' ? [doesMatch, mayMatch] : [mayMatch, doesMatch];
  const residents = residentsMatching(snapshot, terms[0]?.selector);
  const attracting = new Set(residents.flatMap(([other, node]) => (attracts(other) ? domainsOf(node) : [])));
  const isFirst = attracts(pod) && !residents.some(([other, node]) => domainsOf(node).some(Boolean) && isThere(other));
  return (node) =>
    domainsOf(node).every((domain) => domain !== undefined && (isFirst || attracting.has(domain)))
      ? undefined
      : 'no pod that its pod affinity asks for';
}

/** Whether `matches` may have to answer `maybe`. */
export function selectsNamespacesByLabel({ namespaceSelector = [] }: PodAffinityTerm): boolean {
  return namespaceSelector.some(({ key }) => key !== NAMESPACE_NAME);
}
