// The annotations that fleetwright sets, and their values.
import { z } from 'zod';
import { holderSchema } from './lock.ts';
import { readStored } from './read.ts';
import { extensible } from './versions.ts';

export const ANNOTATION = {
  /** Set by operators, on a pod or a Node. `hold` sets it too, to a `restrictionSchema`. */
  doNotDisrupt: 'fleetwright/do-not-disrupt',
  /** Set on a Node by whatever knows that the host needs a reboot. A reboot takes it off. */
  rebootRequired: 'fleetwright/reboot-required',
  /** On a Node: when fleetwright last rebooted the host, as an ISO time. */
  rebootedAt: 'fleetwright/rebooted-at',
  /** On a Node whose host has passed the readiness gate. */
  member: 'fleetwright/member',
  managed: 'fleetwright/managed',
  cordon: 'fleetwright/cordon',
  moved: 'fleetwright/moved',
  disabledPlans: 'fleetwright/disabled-plans',
  /** On a Node: labels that a drain took off, so that topology spread stops counting the Node. */
  topologyLabels: 'fleetwright/topology-labels',
  surge: 'fleetwright/surge',
  lock: 'fleetwright/lock',
  snapshot: 'fleetwright/brief',
} as const;

/** The annotation `cordon` of a Node, written in the same patch as the cordon. */
export const cordonSchema = extensible({
  owner: holderSchema,
  at: z.number(),
  wasUnschedulable: z.boolean(),
  wasExcluded: z.boolean(),
  fenced: z.boolean(),
  /** The Node's boot ID at the cordon, which shows whether it has rebooted since. */
  bootId: z.string().optional(),
});

/**
 * The annotation `disabledPlans` of a cordoned Node: the labels of system-upgrade-controller that we set to
 * `disabled`, each with the value that it had.
 */
export const disabledPlansSchema = z.record(z.string(), z.string().nullable());

/** The annotation `topologyLabels` of a drained Node. */
export const topologyLabelsSchema = z.record(z.string(), z.string());

/** The annotation `surge` of a Deployment, written in the same patch as the second replica. */
export const surgeSchema = extensible({ node: z.string(), replicas: z.number() });

/** The annotation `managed` of a Node: what the spec put on the host, so that only that is ever taken off. */
export const managedSchema = extensible({
  labels: z.array(z.string()),
  taints: z.array(z.string()),
  serverLabels: z.array(z.string()),
  firewalls: z.array(z.number()),
});

export type Cordon = z.output<typeof cordonSchema>;

export type Managed = z.output<typeof managedSchema>;

export function readAnnotation<T extends z.ZodType>(
  schema: T,
  object: { name: string; annotations: Record<string, string> },
  key: string,
): z.output<T> | undefined {
  const text = object.annotations[key];
  return text === undefined ? undefined : readStored(schema, text, `The annotation ${key} of ${object.name}`);
}
