// A lock as it is stored: its holder and queue, and for a host its journal and spec snapshot.
import { z } from 'zod';
import { IN_PLACE_OPERATIONS } from '../values.ts';
import { extensible, unknownKeysOf, versioned } from './versions.ts';

export const holderSchema = extensible({ namespaceId: z.string(), workflowId: z.string(), firstRunId: z.string() });

/**
 * Workloads that had pods on a host, and how many ready pods each had in all. Those that a failed drain left short
 * go into the Node's annotation `moved`, or the next run would find an empty host and take it for drained.
 */
export const movedSchema = z.array(
  extensible({ kind: z.string(), namespace: z.string(), name: z.string(), ready: z.number() }),
);

const operationFields = {
  at: z.number(),
  /** The ID of the server's latest action of this kind until then. Any other is the one that was sent for this. */
  previousAction: z.number().optional(),
};

/** Written before a reboot or an upgrade is sent, or a rebuild deletes the Node. It stays until the host is back in service. */
const operationSchema = z.discriminatedUnion('is', [
  extensible({
    is: z.literal('reboot'),
    ...operationFields,
    /** What the Node had before. */
    bootId: z.string(),
    taints: z.array(z.string()),
    /** The old kubelet was seen to renew its Lease after `timeouts.ready`. */
    isIgnored: z.boolean().optional(),
  }),
  extensible({
    is: z.literal('rebuild'),
    ...operationFields,
    /** The old Node's annotation of that name, for the new one. */
    deregistered: z.string().optional(),
    /** Written before the rebuild is sent: the server labels that describe what it installs. */
    labels: z.record(z.string(), z.string()).optional(),
  }),
  extensible({ is: z.literal('upgrade'), ...operationFields, version: z.string(), taints: z.array(z.string()) }),
]);

/** The `uid` of one of the provider's objects is its ID. */
const deletionSchema = extensible({
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  uid: z.string(),
});
export type Deletion = z.output<typeof deletionSchema>;

/**
 * How far a host has come. Each stage is written before the effect that it names.
 *
 * - `named`: nothing has been made.
 * - `preparing`: a token and volumes may exist, but no create that could have attached them.
 * - `creating`: a create was sent for `candidate`, and its outcome is not known.
 * - `running`: the server's labels say all there is to say.
 * - `stopping`: a shutdown was sent, which can be undone.
 * - `deleting`: a delete was sent, and the rest has to follow.
 * - `gone`: nothing is left.
 */
const journalSchema = extensible({
  stage: z.enum(['named', 'preparing', 'creating', 'running', 'stopping', 'deleting', 'gone']),
  serverId: z.number().optional(),
  node: z.string().optional(),
  replaces: z.number().optional(),
  attempt: z.number().optional(),
  candidate: extensible({ type: z.string(), location: z.string(), image: z.number() }).optional(),
  actions: z.array(z.number()).optional(),
  /** The volumes are unused: the lock's present holder made them, and knows that no server has started with them. */
  blank: z.boolean().optional(),
  moved: movedSchema.optional(),
  shutDownAt: z.number().optional(),
  /** Only with `forCount`. Until then a higher count calls the removal off, and a new pending pod a scale-down. */
  hasEvicted: z.boolean().optional(),
  /** UIDs of pods under a budget of several workloads, whose eviction is about to be sent. */
  evicting: z.array(z.string()).optional(),
  /** The latest Job of a hook. The Lease stays while that runs, so that the next run finds it and starts no second. */
  hookJob: extensible({ namespace: z.string(), name: z.string() }).optional(),
  /** Whether that Job has failed, and how many have under earlier holders. Each failure gives the next run new Jobs. */
  hasHookFailed: z.boolean().optional(),
  failedHooks: z.number().optional(),
  operation: operationSchema.optional(),
  /** `leaving` is written before the removal of the host's etcd member. `left`: it was seen removed, with the server off. */
  etcd: z.enum(['leaving', 'left']).optional(),
  /** What one activity has set out to delete, so that its retry can report it. */
  deletions: extensible({ activity: z.string(), objects: z.array(deletionSchema) }).optional(),
});

/** The annotation `lock` of a Lease. */
const latestLock = extensible({
  format: z.number(),
  subject: z.string(),
  holder: holderSchema.optional(),
  waiting: z.array(holderSchema).default([]),
  journal: journalSchema.optional(),
});

/**
 * The spec snapshot, in the annotation `fleetwright/brief` of a host's Lease: the spec and the image pins as they were
 * when the work was planned.
 */
const latestSnapshot = extensible({
  format: z.number(),
  spec: z.unknown(),
  pool: z.string(),
  clusterUid: z.string(),
  network: extensible({ id: z.number(), range: z.string() }),
  firewalls: z.array(z.number()),
  images: extensible({ x86: z.number().optional(), arm: z.number().optional() }),
  /** The pool volumes that the host had. */
  volumes: z.array(z.number()),
  /** For a new host, in order of preference. */
  locations: z.array(z.string()),
  /** For a new host: what it must not be ordered as, since that would pass `limits.monthlyCost`. */
  overLimit: z.array(extensible({ type: z.string(), location: z.string() })).optional(),
  /** Whether a converge adds the host to reach the pool's count. */
  scaleUp: z.boolean().optional(),
  /** For the label `repairs` of a new host. */
  repairs: z.number().optional(),
  /** The pool's desired count, and the hosts of its manual changes. */
  count: extensible({ desired: z.number(), changes: z.array(z.string()) }).optional(),
  /** The other volumes that an adopted host had. */
  attached: z.array(z.number()).optional(),
  /** What the host is locked for, if it keeps its server. */
  operation: z.enum(IN_PLACE_OPERATIONS).optional(),
  /** The ID of the converge's step that it is locked for. */
  step: z.string().optional(),
  /** For the label `ahead` of a new host. */
  ahead: z.boolean().optional(),
  /** The autoscaler buys the host as this type. `limits` was checked for the spec and counts that have the digest `basis`. */
  purchase: extensible({ type: z.string(), basis: z.string() }).optional(),
  /** When the autoscaler decided to remove the host. */
  scaleDownAt: z.number().optional(),
  /** The pool's count when the host was found to be surplus, or unneeded. */
  forCount: z.number().optional(),
});

// Each has a version of its own. A new format is one more conversion in its list.
export const LOCK_FORMAT = versioned(latestLock, []);
export const SNAPSHOT_FORMAT = versioned(latestSnapshot, []);

export const lockSchema = LOCK_FORMAT.schema;
export const snapshotSchema = SNAPSHOT_FORMAT.schema;

export type Holder = z.output<typeof holderSchema>;
export type Journal = z.output<typeof journalSchema>;
export type Operation = NonNullable<Journal['operation']>;
export type Stage = Journal['stage'];
export type Moved = NonNullable<Journal['moved']>[number];
export type LockState = z.output<typeof lockSchema>;
export type SpecSnapshot = z.output<typeof snapshotSchema>;
/** Each claim of a host makes a new snapshot. It keeps the keys of the old one that only a newer worker knows. */
export function snapshotAfter(before: SpecSnapshot | undefined, snapshot: SpecSnapshot): SpecSnapshot {
  const { network, images } = latestSnapshot.shape;
  return {
    ...unknownKeysOf(latestSnapshot, before),
    ...snapshot,
    network: { ...unknownKeysOf(network, before?.network), ...snapshot.network },
    images: { ...unknownKeysOf(images, before?.images), ...snapshot.images },
  };
}

export const LOCK_KINDS = ['pool', 'host', 'statefulset'] as const;
export type LockKind = (typeof LOCK_KINDS)[number];

export function sameHolder(a: Holder | undefined, b: Holder): boolean {
  return a?.namespaceId === b.namespaceId && a.workflowId === b.workflowId && a.firstRunId === b.firstRunId;
}
