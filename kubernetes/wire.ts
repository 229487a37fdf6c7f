// The parts that Kubernetes objects have in common, as far as we use them.
import { findSuffix, quantityToScalar } from '@kubernetes/client-node/dist/util.js';
import { z } from 'zod';
import type {
  Affinity,
  HostPort,
  KubeObject,
  PodAffinityTerm,
  Requirement,
  Resources,
  Scheduling,
} from '../domain/objects/kubernetes.ts';
import { equalTo } from '../domain/objects/selectors.ts';
import { isSidecar } from '../domain/scheduling/requests.ts';

/** A kind of object: where it is served, and how it is read. */
export interface Kind<T> {
  api: string;
  plural: string;
  schema: z.ZodType<T>;
}

export const time = z.iso.datetime({ offset: true }).transform((text) => Date.parse(text));
export const stringMap = z.record(z.string(), z.string()).default({});

export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

const metadataFields = z.object({
  namespace: z.string().optional(),
  name: z.string(),
  uid: z.string(),
  resourceVersion: z.string(),
  generation: z.number().default(0),
  creationTimestamp: time,
  deletionTimestamp: time.nullish(),
  finalizers: listOf(z.string()),
  labels: stringMap,
  annotations: stringMap,
  ownerReferences: listOf(
    z.object({ kind: z.string(), name: z.string(), uid: z.string(), controller: z.boolean().default(false) }),
  ),
});

function objectOf(fields: z.output<typeof metadataFields>): KubeObject {
  const { namespace, name, uid, resourceVersion, generation, finalizers, labels, annotations } = fields;
  const { creationTimestamp: created, deletionTimestamp, ownerReferences: owners } = fields;
  const deleteAt = deletionTimestamp ?? undefined;
  return {
    namespace,
    name,
    uid,
    resourceVersion,
    generation,
    finalizers,
    labels,
    annotations,
    created,
    deleteAt,
    owners,
  };
}

export const metadata: z.ZodType<KubeObject> = metadataFields.transform(objectOf);

export const conditions = listOf(
  z.object({
    type: z.string(),
    status: z.string(),
    reason: z.string().optional(),
    message: z.string().optional(),
    lastTransitionTime: time.nullish(),
    lastHeartbeatTime: time.nullish(),
  }),
);

export function isTrue(all: z.output<typeof conditions>, type: string): boolean {
  return all.some((condition) => condition.type === type && condition.status === 'True');
}

const requirements = listOf<Requirement>(
  z.object({ key: z.string(), operator: z.string(), values: listOf(z.string()) }),
);

export const labelSelector = z
  .object({ matchLabels: stringMap, matchExpressions: requirements })
  .transform(({ matchLabels, matchExpressions }) => [...equalTo(matchLabels), ...matchExpressions]);

export const nodeSelector: z.ZodType<Affinity> = z
  .object({ nodeSelectorTerms: listOf(z.object({ matchExpressions: requirements, matchFields: requirements })) })
  .transform(({ nodeSelectorTerms }) =>
    nodeSelectorTerms.map((term) => [...term.matchExpressions, ...term.matchFields]),
  );

const optionalText = z.string().optional();

/** The API server keeps `1.234G` as it was written, and the library takes only whole numbers before such a suffix. */
function amountOf(quantity: string): number {
  const suffix = findSuffix(quantity);
  return Number.parseFloat(quantity) * Number(quantityToScalar(`1${suffix}`));
}

/** Whole numbers, as the scheduler has them, so that sums are exact. */
export const resources = stringMap.transform((quantities): Resources =>
  Object.fromEntries(
    Object.entries(quantities).map(([name, quantity]) => [
      name,
      Math.round(amountOf(quantity) * (name === 'cpu' ? 1000 : 1)),
    ]),
  ),
);

/** A limit with no request stands for one. The API server fills that in for a pod, but not for a template. */
const requests = z
  .object({ requests: resources, limits: resources })
  .prefault({})
  .transform(({ requests, limits }) => ({ requests: { ...limits, ...requests } }));

const podAffinityTerms = z
  .object({
    requiredDuringSchedulingIgnoredDuringExecution: listOf(
      z
        .object({
          labelSelector: labelSelector.optional(),
          namespaces: listOf(z.string()),
          namespaceSelector: labelSelector.optional(),
          topologyKey: z.string(),
        })
        .transform(({ labelSelector: selector, namespaceSelector, ...term }) => ({
          ...term,
          selector,
          namespaceSelector,
        })),
    ),
  })
  .optional()
  .transform((affinity): PodAffinityTerm[] => affinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []);

const spreadConstraints = listOf(
  z
    .object({
      labelSelector: labelSelector.optional(),
      matchLabelKeys: listOf(z.string()),
      topologyKey: z.string(),
      maxSkew: z.number(),
      minDomains: z.number().default(1),
      nodeAffinityPolicy: z.string().default('Honor'),
      nodeTaintsPolicy: z.string().default('Ignore'),
      whenUnsatisfiable: z.string(),
    })
    .transform(({ labelSelector: selector, ...constraint }) => ({ ...constraint, selector })),
);

const containers = listOf(
  z.object({
    name: z.string(),
    restartPolicy: optionalText,
    resources: requests,
    volumeMounts: listOf(z.object({ name: z.string(), readOnly: z.boolean().default(false) })),
    image: z.string().default(''),
    ports: listOf(
      z.object({
        containerPort: z.number(),
        hostPort: z.number().optional(),
        hostIP: optionalText,
        protocol: z.string().default('TCP'),
      }),
    ),
  }),
);

export const podSpec = z.object({
  containers,
  initContainers: containers,
  hostNetwork: z.boolean().default(false),
  nodeName: optionalText,
  nodeSelector: stringMap,
  affinity: z
    .object({
      nodeAffinity: z.object({ requiredDuringSchedulingIgnoredDuringExecution: nodeSelector.optional() }).optional(),
      podAffinity: podAffinityTerms,
      podAntiAffinity: podAffinityTerms,
    })
    .prefault({}),
  topologySpreadConstraints: spreadConstraints,
  resources: z.object({ requests: resources }).prefault({}),
  resourceClaims: listOf(z.object({})),
  overhead: resources,
  schedulerName: z.string().default('default-scheduler'),
  preemptionPolicy: optionalText,
  tolerations: listOf(
    z.object({ key: optionalText, operator: optionalText, value: optionalText, effect: optionalText }),
  ),
  restartPolicy: z.string().default('Always'),
  priority: z.number().default(0),
  volumes: listOf(
    z.object({
      name: z.string(),
      emptyDir: z.object({}).optional(),
      ephemeral: z.object({}).optional(),
      hostPath: z.object({ path: z.string(), type: z.string().default('') }).optional(),
      persistentVolumeClaim: z.object({ claimName: z.string() }).optional(),
    }),
  ),
});

/** With `hostNetwork` every port is a host port. The API server fills that in for a pod, but not for a template. */
function hostPortsOf({ containers, initContainers, hostNetwork }: z.output<typeof podSpec>): HostPort[] {
  return [...containers, ...initContainers.filter(isSidecar)]
    .flatMap(({ ports }) => ports)
    .flatMap(({ containerPort, hostPort, hostIP, protocol }) => {
      const port = hostNetwork ? containerPort : hostPort;
      return port ? [{ port, protocol, address: hostIP === '0.0.0.0' ? undefined : hostIP }] : [];
    });
}

/** Sockets and devices hold no data. */
export function writableHostPathsOf({ containers, initContainers, volumes }: z.output<typeof podSpec>): string[] {
  const mounts = [...containers, ...initContainers].flatMap(({ volumeMounts }) => volumeMounts);
  return volumes.flatMap(({ name, hostPath }) =>
    hostPath &&
    !['Socket', 'CharDevice', 'BlockDevice'].includes(hostPath.type) &&
    mounts.some((mount) => mount.name === name && !mount.readOnly)
      ? [hostPath.path]
      : [],
  );
}

/**
 * The scheduler binds through a subresource that records no field manager. So `nodeName` has a manager only if
 * whoever created the pod had set it.
 */
export const podMetadata = metadataFields
  .extend({
    managedFields: listOf(
      z.object({
        fieldsV1: z.object({ 'f:spec': z.object({ 'f:nodeName': z.object({}).optional() }).optional() }).optional(),
      }),
    ),
  })
  .transform((fields) => ({
    bypassedScheduler: fields.managedFields.some(({ fieldsV1 }) => fieldsV1?.['f:spec']?.['f:nodeName']),
    ...objectOf(fields),
  }));

export function schedulingOf(spec: z.output<typeof podSpec>): Scheduling & { claims: string[]; hostPorts: HostPort[] } {
  const terms = spec.affinity.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [[]];
  return {
    affinity: terms.map((term) => [...term, ...equalTo(spec.nodeSelector)]),
    tolerations: spec.tolerations,
    hostPorts: hostPortsOf(spec),
    claims: spec.volumes.flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []),
  };
}
