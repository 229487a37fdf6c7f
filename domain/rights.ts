// The rights that a worker needs, from its RBAC manifests and from a spec.
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import type { Gate } from '../contract/spec/disruption.ts';
import type { Spec } from '../contract/spec/spec.ts';
import { JOINING_SERVERS_ROLE, WORKER_NAMESPACE } from '../contract/stored/names.ts';

/** The namespace of the worker's ServiceAccount, whose Role is the one for hooks. */
const HOOK_NAMESPACE = WORKER_NAMESPACE;
const ACCOUNT = `${HOOK_NAMESPACE}:fleetwright`;
export const WORKER_USER = `system:serviceaccount:${ACCOUNT}`;

/** As a SelfSubjectAccessReview takes it. */
export interface Right {
  verb: string;
  group: string;
  resource: string;
  subresource?: string | undefined;
  name?: string | undefined;
  /** Undefined is everywhere. */
  namespace?: string | undefined;
}

const names = z.array(z.string());
const roleSchema = z.object({
  metadata: z.object({ name: z.string().optional(), namespace: z.string().optional() }),
  rules: z
    .array(
      z.object({
        apiGroups: names.default([]),
        resources: names.default([]),
        verbs: names,
        resourceNames: names.optional(),
      }),
    )
    .default([]),
});

export function rightsIn(manifests: string): Right[] {
  const roles = parseAllDocuments(manifests)
    .map((document) => roleSchema.parse(document.toJS()))
    .filter(({ metadata }) => metadata.name !== JOINING_SERVERS_ROLE);
  return roles.flatMap(({ metadata: { namespace }, rules }) =>
    rules.flatMap(({ apiGroups, resources, verbs, resourceNames }) =>
      apiGroups.flatMap((group) =>
        resources.flatMap((path) => {
          const [resource = path, subresource] = path.split('/');
          return (resourceNames ?? [undefined]).flatMap((name) =>
            verbs.map((verb) => ({ verb, group, resource, subresource, name, namespace })),
          );
        }),
      ),
    ),
  );
}

/** Rights that the rbac.yaml of format 1 lacks. The worker does without them, and warns. */
export function isOptional({ group, resource, verb, namespace }: Right): boolean {
  const isForAutoscaler = resource === 'storageclasses' || (resource === 'events' && namespace === undefined);
  return (
    isForAutoscaler ||
    ['autoscaling', 'upgrade.cattle.io'].includes(group) ||
    (resource === 'statefulsets' && verb === 'list')
  );
}

/** The rbac.yaml of format 1 lacks these too, and only a spec with `controlPlane` needs them. */
export function isForControlPlane({ group, resource, verb }: Right): boolean {
  return group === 'k3s.cattle.io' || (resource === 'nodes' && verb === 'create');
}

/** The rules for hooks, once more for each other namespace that a hook names. The Role's ConfigMap is the webhook's. */
export function hookRights(spec: Spec, shipped: readonly Right[]): Right[] {
  const hooks = [
    ...Object.values(spec.pools).flatMap((pool) => Object.values(pool.hooks).flat()),
    ...spec.statefulSets.flatMap(({ preDelete }) => preDelete),
  ];
  const role = shipped.filter(({ namespace, resource }) => namespace === HOOK_NAMESPACE && resource !== 'configmaps');
  return [...new Set(hooks.map(({ namespace }) => namespace))]
    .filter((namespace) => namespace !== HOOK_NAMESPACE)
    .flatMap((namespace) => role.map((right) => ({ ...right, namespace })));
}

/** `plural` is what the API server calls the gate's kind. */
export function gateRight(
  { apiVersion, namespace, name }: Exclude<Gate, { check: 'available' }>,
  plural: string,
): Right {
  return { verb: 'list', group: apiVersion.replace(/\/?v[^/]*$/, ''), resource: plural, name, namespace };
}

function resourceOf({ group, resource, subresource }: Right): string {
  return `${resource}${group && `.${group}`}${subresource ? `/${subresource}` : ''}`;
}

export function describeRight(right: Right): string {
  return [right.verb, resourceOf(right), right.name, right.namespace && `in ${right.namespace}`]
    .filter(Boolean)
    .join(' ');
}

/** Commands that give these rights to the worker's ServiceAccount: a role for each resource, on all its objects. */
export function grantCommands(missing: readonly Right[]): string[] {
  const commands = missing.flatMap((right) => {
    const { namespace } = right;
    const same = missing.filter((other) => resourceOf(other) === resourceOf(right) && other.namespace === namespace);
    const verbs = [...new Set(same.map(({ verb }) => verb))].join(',');
    const [create, kind] = namespace ? [`kubectl -n ${namespace} create`, 'role'] : ['kubectl create', 'clusterrole'];
    const role = `fleetwright-${resourceOf(right).replace('/', '-')}`;
    return [
      `${create} ${kind} ${role} --verb=${verbs} --resource=${resourceOf(right)}`,
      `${create} ${kind}binding ${role} --${kind}=${role} --serviceaccount=${ACCOUNT}`,
    ];
  });
  return [...new Set(commands)];
}
