// The record: the stored spec, and what runs remember about each pool.
import { z } from 'zod';
import { FAILURE_TYPES } from '../failures.ts';
import { IN_PLACE_OPERATIONS, RESTART_METHODS } from '../values.ts';
import { HOME_NAMESPACE } from './names.ts';
import { restrictionSchema } from './restriction.ts';
import { extensible, versioned } from './versions.ts';

export const RECORD = { namespace: HOME_NAMESPACE, name: 'fleetwright', key: 'record.json' } as const;

const pinSchema = extensible({
  id: z.number(),
  /** False for a pin that moved by itself: it serves new hosts, but does not roll the old ones. */
  approved: z.boolean(),
});

export const pinsSchema = extensible({ x86: pinSchema.optional(), arm: pinSchema.optional() });

const problemFields = { type: z.enum(FAILURE_TYPES), message: z.string() };

/** A new host of this template did not get ready. `servers` were joining at the time, or have been since. */
const templateFailure = {
  template: z.string(),
  message: z.string(),
  at: z.number().optional(),
  servers: z.array(z.string()).optional(),
};

/** The rollout under way. It is forgotten when it is over, or the template changes. */
const rolloutStateSchema = extensible({
  template: z.string(),
  /** How many hosts it has done, and how long converges have worked on it. */
  done: z.number().default(0),
  workedMs: z.number().default(0),
  /** The latest batch that those two count, so that a repeated write counts once. */
  batch: z.string().optional(),
  /** Only under `rollout.soak`. */
  canary: extensible({
    /** The server that the rollout began with. The canary is this one, or its replacement. */
    serverId: z.number(),
    /** From the first look after it was done, with the last transition of its Ready condition until then. */
    soak: extensible({ host: z.string(), since: z.number(), transition: z.number().optional() }).optional(),
    outcome: z.enum(['passed', 'failed']).optional(),
  }).optional(),
});

const restartSchema = extensible({
  by: z.enum(RESTART_METHODS),
  requestedBy: z.string(),
  at: z.number(),
  ignoreWindows: z.boolean(),
  /** The hosts that are left, each with a value that changes when it is done: see `domain/pool/restart.ts`. */
  hosts: z.record(z.string(), z.string()),
});

/** What the scheduler was seen to get of a server type. A new host is judged by it, and not by the type's nominal size. */
const allocatableSchema = z.record(z.string(), z.record(z.string(), z.number()));

/** Only for a pool with `autoscale`. A pod is known by its shape: see `domain/autoscale/shapes.ts`. */
const autoscalingSchema = extensible({
  /** In place of the spec's count. `added` and `removed` apply on top of it. */
  count: z.number(),
  /** By server type. They hold for the template that has this digest. */
  learnt: extensible({ template: z.string(), allocatable: allocatableSchema }).optional(),
  /** By host, until its pods run: how many of each shape it was bought for. */
  boughtFor: z.record(z.string(), z.record(z.string(), z.number())).default({}),
  /** By shape: a host came for such pods, and they stayed pending. Nothing more is bought for them. */
  unhelped: z.record(z.string(), extensible({ host: z.string(), at: z.number(), template: z.string() })).default({}),
});

export const poolStateSchema = extensible({
  pins: pinsSchema.default({}),
  /** Manual changes of the count. Keyed by host, so that a repeated step counts once. `scale` makes keys up. */
  added: z.array(z.string()).default([]),
  removed: z.array(z.string()).default([]),
  /** From a replacement, rebuild or reboot of `host` that failed. It stops the rollout. */
  halted: extensible({
    ...templateFailure,
    host: z.string().optional(),
    operation: z.enum(IN_PLACE_OPERATIONS).optional(),
  }).optional(),
  autoscaling: autoscalingSchema.optional(),
  rollout: rolloutStateSchema.optional(),
  restart: restartSchema.optional(),
  freeze: restrictionSchema.optional(),
  /** From failed attempts to restore capacity. It stops buying. */
  joinFailure: extensible({ ...templateFailure, runs: z.number() }).optional(),
  backoff: z
    .record(z.string(), extensible({ until: z.number(), at: z.number().optional(), ...problemFields }))
    .default({}),
  /** By server name: hosts that fleetwright did not create, with the volumes that were attached when last seen. */
  adopted: z.record(z.string(), extensible({ node: z.string(), volumes: z.array(z.number()) })).optional(),
  /** Kept only under `limits`: the most hosts that the pool has had, up to its count. Buying up to that is repair. */
  reached: z.number().optional(),
  /** When a host was first seen down, for hosts that have no Node to say so. */
  downSince: z.record(z.string(), z.number()).default({}),
});

/** The record: the ConfigMap `RECORD`. */
const latestRecord = extensible({
  format: z.number(),
  cluster: z.string(),
  networkId: z.number(),
  /** As written. */
  spec: z.looseObject({ pools: z.record(z.string(), z.looseObject({})) }),
  /** Pools that left the spec but still have hosts, whose gates and hooks must still apply. */
  retired: z.record(z.string(), z.looseObject({})),
  pools: z.record(z.string(), poolStateSchema),
  freeze: restrictionSchema.optional(),
  /** By a pool's former name: its name today. What is still labelled with the former belongs to that pool. */
  renamed: z.record(z.string(), z.string()).optional(),
});

/** A new format is one more conversion in this list. */
export const RECORD_FORMAT = versioned(latestRecord, []);

export const recordSchema = RECORD_FORMAT.schema;

export type Pin = z.output<typeof pinSchema>;

export type PoolState = z.output<typeof poolStateSchema>;

export type AutoscalingState = z.output<typeof autoscalingSchema>;
export type RolloutState = z.output<typeof rolloutStateSchema>;
export type Canary = NonNullable<RolloutState['canary']>;
export type Restart = z.output<typeof restartSchema>;
export type Pins = PoolState['pins'];

export type ClusterRecord = z.output<typeof recordSchema>;
