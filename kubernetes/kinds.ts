// The kinds of object that we read.
import { z } from 'zod';
import type { Labels } from '../contract/values.ts';
import { removedLabelsOf } from '../domain/disruption/topology-labels.ts';
import type {
  Attachment,
  Budget,
  Claim,
  CsiNode,
  KubeObject,
  Node,
  PersistentVolume,
  Pod,
  PodAutoscaler,
  StorageClass,
  UpgradePlan,
  Workload,
} from '../domain/objects/kubernetes.ts';
import { requestsOf } from '../domain/scheduling/requests.ts';
import {
  conditions,
  isTrue,
  type Kind,
  labelSelector,
  listOf,
  metadata,
  nodeSelector,
  podMetadata,
  podSpec,
  resources,
  schedulingOf,
  stringMap,
  time,
  writableHostPathsOf,
} from './wire.ts';

export function kind<Shape extends z.ZodRawShape, Fields>(
  api: string,
  plural: string,
  shape: Shape,
  fields: (object: z.output<z.ZodObject<Shape>> & { metadata: KubeObject }) => Fields,
): Kind<KubeObject & Fields> {
  const schema = z.object({ metadata, ...shape }).transform((parsed) => {
    const object = parsed as z.output<z.ZodObject<Shape>> & { metadata: KubeObject };
    const { uid, ...rest } = object.metadata;
    // V8 gives each object that begins with a spread a hidden class of its own, which costs a pod a kilobyte.
    return { uid, ...rest, ...fields(object) };
  });
  return { api, plural, schema };
}

const CORE = '/api/v1';
const count = z.number().default(0);

export const NAMESPACES: Kind<KubeObject> = kind(CORE, 'namespaces', {}, () => ({}));
export const SERVICES: Kind<KubeObject> = kind(CORE, 'services', {}, () => ({}));

const RBAC = '/apis/rbac.authorization.k8s.io/v1';
export const ROLES: Kind<KubeObject> = kind(RBAC, 'roles', {}, () => ({}));
export const ROLE_BINDINGS: Kind<KubeObject> = kind(RBAC, 'rolebindings', {}, () => ({}));

export const EVENTS: Kind<KubeObject> = kind(CORE, 'events', {}, () => ({}));

export type DataObject = KubeObject & { data: Labels };
export const CONFIG_MAPS: Kind<DataObject> = kind(CORE, 'configmaps', { data: stringMap }, ({ data }) => ({ data }));
export const SECRETS: Kind<DataObject> = kind(CORE, 'secrets', { data: stringMap }, ({ data }) => ({
  data: Object.fromEntries(Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()])),
}));

export type Lease = KubeObject & { renewed: number; durationMs: number };
export const LEASES: Kind<Lease> = kind(
  '/apis/coordination.k8s.io/v1',
  'leases',
  { spec: z.object({ renewTime: time.nullish(), leaseDurationSeconds: count }) },
  ({ spec }) => ({ renewed: spec.renewTime ?? 0, durationMs: spec.leaseDurationSeconds * 1000 }),
);

/** Without its heartbeat, which `Kube.node` and `Kube.nodes` add. */
export const NODES: Kind<Omit<Node, 'heartbeat'>> = kind(
  CORE,
  'nodes',
  {
    spec: z.object({
      providerID: z.string().optional(),
      podCIDRs: listOf(z.string()),
      unschedulable: z.boolean().default(false),
      taints: listOf(
        z.object({
          key: z.string(),
          value: z.string().default(''),
          effect: z.string(),
          timeAdded: z.string().nullish(),
        }),
      ),
    }),
    status: z.object({
      conditions,
      capacity: resources,
      allocatable: resources,
      addresses: listOf(z.object({ address: z.string() })),
      nodeInfo: z.object({ kubeletVersion: z.string(), bootID: z.string().optional() }).optional(),
    }),
  },
  ({ metadata, spec, status }) => {
    const ready = status.conditions.find(({ type }) => type === 'Ready');
    const voter = status.conditions.find(({ type }) => type === 'EtcdIsVoter');
    return {
      // Labels that a drain took off for the scheduler's sake are read as if present, so that a converge does not set
      // them again.
      labels: { ...removedLabelsOf(metadata), ...metadata.labels },
      providerId: spec.providerID,
      capacity: status.capacity,
      allocatable: status.allocatable,
      podCidrs: spec.podCIDRs,
      unschedulable: spec.unschedulable,
      taints: spec.taints,
      addresses: status.addresses.map(({ address }) => address),
      ready: {
        status: ready?.status === 'True',
        since: ready?.lastTransitionTime ?? undefined,
        message: ready?.message ?? '',
      },
      networkUnavailable: isTrue(status.conditions, 'NetworkUnavailable'),
      etcdVoter: voter && {
        status: voter.status === 'True',
        reason: voter.reason ?? '',
        heartbeat: voter.lastHeartbeatTime ?? 0,
      },
      kubeletVersion: status.nodeInfo?.kubeletVersion ?? '',
      bootId: status.nodeInfo?.bootID ?? '',
    };
  },
);

const containerState = z
  .object({
    waiting: z.object({ reason: z.string().optional() }).optional(),
    terminated: z.object({ message: z.string().optional() }).optional(),
  })
  .optional();

const containerStatuses = listOf(z.object({ name: z.string(), state: containerState, lastState: containerState }));

const podStatus = z.object({
  phase: z.string().optional(),
  nominatedNodeName: z.string().optional(),
  conditions,
  containerStatuses,
  initContainerStatuses: containerStatuses,
});

/** By the spec's name for each image: a status has the runtime's, which differs from node to node. */
function imagesOf(
  spec: z.output<typeof podSpec>,
  status: z.output<typeof podStatus>,
): Pick<Pod, 'images' | 'failedPulls'> {
  const containers = [...spec.initContainers, ...spec.containers];
  const failing = [...status.initContainerStatuses, ...status.containerStatuses]
    .filter(({ state }) => ['ErrImagePull', 'ImagePullBackOff'].includes(state?.waiting?.reason ?? ''))
    .map(({ name }) => name);
  return {
    images: containers.map(({ image }) => image),
    failedPulls: containers.filter(({ name }) => failing.includes(name)).map(({ image }) => image),
  };
}

function schedulerVerdictOf({
  conditions,
  nominatedNodeName,
}: z.output<typeof podStatus>): Pick<Pod, 'unschedulable' | 'unschedulableSince' | 'nominatedNode'> {
  const verdict = conditions.find(({ type, reason }) => type === 'PodScheduled' && reason === 'Unschedulable');
  return {
    unschedulable: verdict !== undefined,
    unschedulableSince: verdict?.lastTransitionTime ?? undefined,
    nominatedNode: nominatedNodeName,
  };
}

const podShape = { metadata: podMetadata, spec: podSpec, status: podStatus };

export const PODS: Kind<Pod> = kind(CORE, 'pods', podShape, ({ metadata, spec, status }) => ({
  bypassedScheduler: metadata.bypassedScheduler,
  ...schedulingOf(spec),
  ...imagesOf(spec, status),
  terminationMessages: [...status.initContainerStatuses, ...status.containerStatuses].flatMap(
    ({ state, lastState }) => (state?.terminated ?? lastState?.terminated)?.message ?? [],
  ),
  node: spec.nodeName,
  finished: status.phase === 'Succeeded' || status.phase === 'Failed',
  ready: isTrue(status.conditions, 'Ready'),
  containersReady: isTrue(status.conditions, 'ContainersReady') || isTrue(status.conditions, 'Ready'),
  longRunning: spec.restartPolicy === 'Always',
  emptyDir: spec.volumes.some((volume) => volume.emptyDir),
  ephemeralClaims: spec.volumes.filter((volume) => volume.ephemeral).map(({ name }) => `${metadata.name}-${name}`),
  writableHostPaths: writableHostPathsOf(spec),
  requests: requestsOf(spec),
  podAffinity: spec.affinity.podAffinity,
  podAntiAffinity: spec.affinity.podAntiAffinity,
  spread: spec.topologySpreadConstraints.filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule'),
  schedulerName: spec.schedulerName,
  priority: spec.priority,
  mayPreempt: spec.preemptionPolicy !== 'Never',
  hasResourceClaims: spec.resourceClaims.length > 0,
  ...schedulerVerdictOf(status),
  waiting:
    status.conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'False')?.message ??
    [...status.initContainerStatuses, ...status.containerStatuses].find(({ state }) => state?.waiting)?.state?.waiting
      ?.reason,
}));

const countOrPercentage = z.union([z.number(), z.string()]).optional();

export const BUDGETS: Kind<Budget> = kind(
  '/apis/policy/v1',
  'poddisruptionbudgets',
  {
    spec: z.object({
      selector: labelSelector.nullish(),
      maxUnavailable: countOrPercentage,
      minAvailable: countOrPercentage,
    }),
    status: z.object({ disruptionsAllowed: count, currentHealthy: count, desiredHealthy: count, expectedPods: count }),
  },
  ({ spec, status }) => ({
    selector: spec.selector ?? undefined,
    allowed: status.disruptionsAllowed,
    healthy: status.currentHealthy,
    wanted: status.desiredHealthy,
    expected: status.expectedPods,
    maxUnavailable: spec.maxUnavailable,
    minAvailable: spec.minAvailable,
  }),
);

function workloads(plural: string): Kind<Workload> {
  const shape = {
    spec: z.object({
      replicas: z.number().optional(),
      strategy: z.object({ type: z.string().optional() }).optional(),
      selector: labelSelector,
      template: z.object({ metadata: z.object({ labels: stringMap }).prefault({}), spec: podSpec }),
      volumeClaimTemplates: listOf(z.object({ metadata: z.object({ name: z.string() }) })),
    }),
    status: z.object({
      observedGeneration: count,
      availableReplicas: count,
      desiredNumberScheduled: count,
      numberAvailable: count,
    }),
  };
  return kind('/apis/apps/v1', plural, shape, ({ spec, status }) => ({
    ...schedulingOf(spec.template.spec),
    replicas: spec.replicas ?? status.desiredNumberScheduled,
    available: status.availableReplicas + status.numberAvailable,
    observedGeneration: status.observedGeneration,
    strategy: spec.strategy?.type,
    selector: spec.selector,
    podLabels: spec.template.metadata.labels,
    requests: requestsOf(spec.template.spec),
    claimTemplates: spec.volumeClaimTemplates.map((template) => template.metadata.name),
  }));
}

export const WORKLOADS = {
  Deployment: workloads('deployments'),
  StatefulSet: workloads('statefulsets'),
  ReplicaSet: workloads('replicasets'),
  DaemonSet: workloads('daemonsets'),
};

export const POD_AUTOSCALERS: Kind<PodAutoscaler> = kind(
  '/apis/autoscaling/v2',
  'horizontalpodautoscalers',
  { spec: z.object({ scaleTargetRef: z.object({ kind: z.string(), name: z.string() }), maxReplicas: z.number() }) },
  ({ spec }) => ({ target: spec.scaleTargetRef, maxReplicas: spec.maxReplicas }),
);

export const UPGRADE_GROUP = 'upgrade.cattle.io';
export const UPGRADE_PLANS: Kind<UpgradePlan> = kind(
  `/apis/${UPGRADE_GROUP}/v1`,
  'plans',
  {
    spec: z.object({ nodeSelector: labelSelector.nullish(), window: z.object({}).nullish() }).prefault({}),
    status: z.object({ latestHash: z.string().nullish(), applying: listOf(z.string()).optional() }).prefault({}),
  },
  ({ spec, status }) => ({
    selector: spec.nodeSelector ?? undefined,
    hasWindow: Boolean(spec.window),
    latestHash: status.latestHash || undefined,
    applying: status.applying ?? [],
  }),
);

export const CLAIMS: Kind<Claim> = kind(
  CORE,
  'persistentvolumeclaims',
  {
    spec: z.object({
      volumeName: z.string().optional(),
      storageClassName: z.string().nullish(),
      accessModes: listOf(z.string()),
    }),
  },
  ({ spec }) => ({
    volume: spec.volumeName || undefined,
    storageClass: spec.storageClassName || undefined,
    accessModes: spec.accessModes,
  }),
);

const volumeSource = z.object({
  hostPath: z.object({ path: z.string() }).optional(),
  local: z.object({ path: z.string() }).optional(),
  csi: z.object({ driver: z.string(), volumeHandle: z.string().optional() }).optional(),
});

function sourceOf({ hostPath, local, csi }: z.output<typeof volumeSource>): PersistentVolume['source'] {
  const path = (hostPath ?? local)?.path;
  if (path !== undefined) return { is: 'host', path };
  return csi ? { is: 'csi', driver: csi.driver, handle: csi.volumeHandle } : { is: 'other' };
}

export const VOLUMES: Kind<PersistentVolume> = kind(
  CORE,
  'persistentvolumes',
  {
    spec: volumeSource.extend({
      persistentVolumeReclaimPolicy: z.string(),
      claimRef: z.object({ namespace: z.string(), name: z.string(), uid: z.string().optional() }).optional(),
      nodeAffinity: z.object({ required: nodeSelector.optional() }).optional(),
    }),
    status: z.object({ phase: z.string().default('') }),
  },
  ({ spec, status }) => ({
    reclaimPolicy: spec.persistentVolumeReclaimPolicy,
    claim: spec.claimRef && { ...spec.claimRef, uid: spec.claimRef.uid },
    phase: status.phase,
    source: sourceOf(spec),
    affinity: spec.nodeAffinity?.required ?? [],
  }),
);

const STORAGE = '/apis/storage.k8s.io/v1';

const topologyTerm = z
  .object({ matchLabelExpressions: listOf(z.object({ key: z.string(), values: listOf(z.string()) })) })
  .transform(({ matchLabelExpressions }) => matchLabelExpressions.map((each) => ({ ...each, operator: 'In' })));

export const STORAGE_CLASSES: Kind<StorageClass> = kind(
  STORAGE,
  'storageclasses',
  { provisioner: z.string(), volumeBindingMode: z.string().optional(), allowedTopologies: listOf(topologyTerm) },
  ({ provisioner, volumeBindingMode, allowedTopologies }) => ({
    provisioner,
    waitsForConsumer: volumeBindingMode === 'WaitForFirstConsumer',
    allowedTopologies,
  }),
);

export const ATTACHMENTS: Kind<Attachment> = kind(
  STORAGE,
  'volumeattachments',
  {
    spec: z.object({ nodeName: z.string(), source: z.object({ persistentVolumeName: z.string().optional() }) }),
    status: z
      .object({
        attached: z.boolean().default(false),
        detachError: z.object({ message: z.string().optional() }).optional(),
      })
      .prefault({}),
  },
  ({ spec, status }) => ({
    node: spec.nodeName,
    volume: spec.source.persistentVolumeName,
    attached: status.attached,
    detachError: status.detachError?.message,
  }),
);

export const CSI_NODES: Kind<CsiNode> = kind(
  STORAGE,
  'csinodes',
  {
    spec: z.object({
      drivers: listOf(
        z.object({ name: z.string(), allocatable: z.object({ count: z.number().optional() }).nullish() }),
      ),
    }),
  },
  ({ spec }) => ({
    drivers: spec.drivers.map(({ name }) => name),
    volumeLimits: Object.fromEntries(
      spec.drivers.map(({ name, allocatable }) => [name, allocatable?.count ?? Infinity]),
    ),
  }),
);

export type Job = KubeObject & { outcome: { is: 'running' | 'complete' } | { is: 'failed'; reason: string } };
export const JOBS: Kind<Job> = kind('/apis/batch/v1', 'jobs', { status: z.object({ conditions }) }, ({ status }) => {
  // `Failed` is held back until the pods have stopped, which on a dead node they never do.
  const failed = status.conditions.find(
    ({ type, status }) => ['Failed', 'FailureTarget'].includes(type) && status === 'True',
  );
  const outcome: Job['outcome'] = failed
    ? { is: 'failed', reason: failed.reason ?? 'Failed' }
    : { is: isTrue(status.conditions, 'Complete') ? 'complete' : 'running' };
  return { outcome };
});
