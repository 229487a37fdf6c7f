// The spec's `controlPlane`, and the pool as which the rest of fleetwright handles it.

import { z } from 'zod';
import { rolloutSchema } from './disruption.ts';
import { type Pool, poolFields, taintsStayOrAreLifted } from './pool.ts';
import { text } from './values.ts';

export const CONTROL_PLANE_COUNTS = [1, 3, 5, 7] as const;

export const COUNT_HELP =
  'expected 1, 3, 5 or 7: an even number of etcd members survives no more failures than one fewer';

/** Settings of a k3s server that a new member must not have, and why. */
export const REFUSED_SERVER_KEYS: readonly { keys: RegExp; why: string }[] = [
  { keys: /^cluster-(init|reset.*)$/, why: 'a new member joins the cluster that exists, and this would start another' },
  { keys: /^datastore-/, why: "fleetwright manages only k3s's embedded etcd" },
  {
    keys: /^disable-(etcd|apiserver|agent|controller-manager|scheduler)$/,
    why: 'each control-plane host has to run all of the control plane, and a kubelet',
  },
  { keys: /^(advertise|bind)-address$/, why: 'this differs from host to host' },
  { keys: /^agent-token(-file)?$/, why: 'this holds a credential; give it to the worker as FLEETWRIGHT_AGENT_TOKEN' },
  {
    keys: /^etcd-s3-(access-key|secret-key|session-token)$/,
    why: 'this holds a credential; name a Secret in etcd-s3-config-secret',
  },
];

export const controlPlaneSchema = poolFields
  .omit({ volumes: true, renamedFrom: true })
  .extend({
    count: z.literal(CONTROL_PLANE_COUNTS, COUNT_HELP).describe('How many etcd members.'),
    k3sConfig: poolFields.shape.k3sConfig.describe(
      "More settings for the server's config.yaml. Those that k3s compares at a join, such as `cluster-cidr`, have to match the running servers'.",
    ),
    rollout: rolloutSchema.omit({ concurrency: true, ahead: true }).prefault({}),
    loadBalancer: text.optional().describe('The Hetzner load balancer of the API, which each new member enters.'),
  })
  .check(taintsStayOrAreLifted)
  .superRefine(({ k3sConfig }, context) => {
    for (const key of Object.keys(k3sConfig)) {
      const message = REFUSED_SERVER_KEYS.find(({ keys }) => keys.test(key))?.why;
      if (message) context.addIssue({ code: 'custom', path: ['k3sConfig', key], message });
    }
  });

export type ControlPlane = z.output<typeof controlPlaneSchema>;

export function isControlPlanePool(pool: Pick<Pool, 'role'> | undefined): boolean {
  return pool?.role === 'control-plane';
}
