import { z } from 'zod';
import { Failure } from '../failures.ts';
import { CONTROL_PLANE } from '../names.ts';
import { describeIssues } from '../text/issues.ts';
import { controlPlaneSchema } from './control-plane.ts';
import { addOnsSchema, apiSchema, etcdSnapshotsSchema } from './created.ts';
import { clusterRolloutSchema, hookSchema } from './disruption.ts';
import type { SpecFault } from './fault.ts';
import { limitsSchema } from './limits.ts';
import { type Pool, poolSchema } from './pool.ts';
import { clusterName, dnsLabel, duration, labels, list, poolName, positiveDuration, text } from './values.ts';

/** As JSON. A spec has to fit the annotations of a Lease, and many times into one Temporal payload. */
export const MAX_SPEC_BYTES = 128 * 1024;

const releaseHelp = 'expected a full k3s release, such as v1.34.3+k3s1';
const versionHelp = `${releaseHelp}, or \`cluster\``;

const timeoutsSchema = z
  .strictObject({
    ready: positiveDuration
      .prefault('10m')
      .describe(
        'From the create, rebuild or reboot until a host must have passed the readiness gate. It also bounds a fence, a deletion and an abort.',
      ),
    stable: duration
      .prefault('30s')
      .describe(
        'How long a new host must be ready without a break. An old host that is NotReady for this long counts as down.',
      ),
    drain: positiveDuration.prefault('15m').describe('For the evictions, and for the moved workloads to be ready.'),
    gate: positiveDuration.prefault('2h').describe('For health gates, holds and locks.'),
    shutdown: duration.prefault('1m').describe('For a drained server to shut down before it is deleted all the same.'),
    resume: duration.prefault('1h').describe('How long a parked run waits for an operator.'),
    keep: duration.prefault('24h').describe('How long a server that never became a member is kept.'),
    api: positiveDuration.prefault('5m').describe('How long transient API errors are retried.'),
  })
  .refine(({ ready, stable }) => stable < ready, { path: ['stable'], error: 'must be shorter than timeouts.ready' });

export const k3sRelease = z.string(releaseHelp).regex(/^v1\.\d+\.\d+(-rc\d+)?\+k3s\d+$/, releaseHelp);

const specFields = z.strictObject({
  apiVersion: z.literal('fleetwright/v1').describe('Always `fleetwright/v1`.'),
  name: clusterName.describe('Up to 24 lower-case letters, digits and inner hyphens.'),
  k3s: z.strictObject({
    version: z
      .string(versionHelp)
      .regex(/^(cluster|v1\.\d+\.\d+(-rc\d+)?\+k3s\d+)$/, versionHelp)
      .describe(
        "A release such as `v1.34.3+k3s1`, not newer than the API server and at most three minor versions older. `cluster` joins at the control plane's version. With `controlPlane`, a newer release upgrades the cluster.",
      ),
    server: z
      .string()
      .regex(/^https:\/\/([\w.-]+|\[[\da-fA-F:]+\])(:\d+)?\/?$/, 'expected an address such as https://10.0.0.2:6443')
      .optional()
      // The exported type has always had text here, so an address that is left out reads as empty.
      .transform((server) => server ?? '')
      .describe(
        'Where new hosts join, such as `https://10.0.0.2:6443`. The worker never calls it. It is required without `controlPlane`. With that, it defaults to the private address of its load balancer, or else of a member.',
      ),
    upgrade: z
      .enum(['replace', 'in-place'])
      .default('replace')
      .describe('With `in-place`, hosts get a newer k3s on the servers that they have.'),
    cloudProvider: z
      .enum(['external', 'none'])
      .default('external')
      .describe("Whether the cluster runs Hetzner's cloud controller."),
    privateInterface: z
      .boolean()
      .default(true)
      .describe(
        'Sets `node-ip` and `flannel-iface` from the private network. The cloud controller has to report that address.',
      ),
  }),
  hetzner: z
    .strictObject({
      network: text
        .optional()
        .transform((name) => name ?? '')
        .describe(
          "A network that exists. With `api` it may be left out, and is then made as 10.0.0.0/16, with 10.0.0.0/20 and each pool's `subnet`.",
        ),
      firewalls: list(text)
        .pipe(z.array(z.string()).max(5, 'a server takes five firewalls at most'))
        .default([])
        .describe("Up to five that exist. With `api`, up to four beside the cluster's own."),
      sshKeys: list(text).default([]).describe('For you: fleetwright does not use SSH.'),
    })
    .prefault({}),
  api: apiSchema.optional().describe('Only for a cluster that fleetwright creates: who reaches its API.'),
  addOns: addOnsSchema.optional().describe("With `api`: the versions of Hetzner's add-ons, and further Helm charts."),
  etcdSnapshots: etcdSnapshotsSchema
    .optional()
    .describe("With `api`: where k3s sends them. The keys are in the worker's settings."),
  limits: limitsSchema.optional().describe('Bounds that stop a mistyped count or server type.'),
  rollout: clusterRolloutSchema.optional().describe('How rollouts go across pools.'),
  controlPlane: controlPlaneSchema.optional().describe('Left out, control-plane hosts are reported and never changed.'),
  pools: z
    .record(poolName, poolSchema)
    .describe('Pools by name, of up to 20 lower-case letters, digits and inner hyphens.'),
  statefulSets: list(
    z.strictObject({
      namespace: dnsLabel(63),
      selector: labels.default({}),
      preDelete: list(hookSchema, 1).describe('Run before such a StatefulSet is deleted.'),
    }),
  )
    .default([])
    .describe('Hooks for `delete-host` with `statefulSet`, by the namespace and labels of the StatefulSet.'),
  timeouts: timeoutsSchema.prefault({}),
});

const hasK3s = z.object({ k3s: z.object({}) });

const hasHetzner = z.object({ hetzner: z.object({}) });

function creationFaults({
  api,
  addOns,
  etcdSnapshots,
  controlPlane,
  k3s,
  hetzner,
}: z.output<typeof specFields>): SpecFault[] {
  const faults: (SpecFault | false | undefined)[] = api
    ? [
        !controlPlane && { path: ['api'], message: 'a cluster that fleetwright creates needs controlPlane too' },
        hetzner.firewalls.length > 4 && {
          path: ['hetzner', 'firewalls'],
          message: "with api, four at most: the fifth is the cluster's own",
        },
        k3s.version === 'cluster' && { path: ['k3s', 'version'], message: `with api, ${releaseHelp}` },
        k3s.cloudProvider === 'none' && {
          path: ['k3s', 'cloudProvider'],
          message: "with api, Hetzner's controller is installed",
        },
        !k3s.privateInterface && {
          path: ['k3s', 'privateInterface'],
          message: 'with api, the firewall lets hosts talk over the private network only',
        },
        controlPlane?.publicNet.ipv4 === false && {
          path: ['controlPlane', 'publicNet'],
          message: "with api, the worker reaches the cluster at these hosts' IPv4 addresses",
        },
      ]
    : [
        addOns && { path: ['addOns'], message: 'this goes with api' },
        etcdSnapshots && { path: ['etcdSnapshots'], message: 'this goes with api' },
      ];
  return faults.filter((fault) => typeof fault === 'object');
}

export const specSchema = specFields
  .refine(({ hetzner, api }) => hetzner.network !== '' || api, {
    when: ({ value, issues }) =>
      hasHetzner.safeParse(value).success && !issues.some(({ path }) => path?.join('.') === 'hetzner.network'),
    path: ['hetzner', 'network'],
    error: "a spec without api needs this: the name of the cluster's network",
  })
  .superRefine((spec, context) =>
    creationFaults(spec).forEach((fault) => context.addIssue({ code: 'custom', ...fault })),
  )
  .refine(({ k3s, controlPlane }) => k3s.server !== '' || controlPlane, {
    // Also beside other mistakes, so that one run names them all.
    when: ({ value, issues }) =>
      hasK3s.safeParse(value).success && !issues.some(({ path }) => path?.join('.') === 'k3s.server'),
    path: ['k3s', 'server'],
    error: 'a spec without controlPlane needs this: an address such as https://10.0.0.2:6443',
  })
  .refine(({ pools, controlPlane }) => !controlPlane || !Object.hasOwn(pools, CONTROL_PLANE), {
    path: ['pools', CONTROL_PLANE],
    error: 'controlPlane takes this name. Rename the pool first, with renamedFrom',
  });

/** A spec as understood: defaults filled in, and durations in milliseconds. */
export type Spec = Omit<z.output<typeof specSchema>, 'pools'> & { pools: Record<string, Pool> };
/** A spec as an operator writes it. Only this form is ever stored. */
export type WrittenSpec = z.input<typeof specSchema>;
export type WrittenPool = WrittenSpec['pools'][string];
export type Timeouts = Spec['timeouts'];

export const defaultTimeouts: Timeouts = timeoutsSchema.parse({});

export function parseSpec(written: unknown): Spec {
  if (Buffer.byteLength(JSON.stringify(written) ?? '') > MAX_SPEC_BYTES) {
    throw new Failure('InvalidSpec', `The spec is larger than ${MAX_SPEC_BYTES / 1024} KiB.`);
  }
  const parsed = specSchema.safeParse(written);
  if (parsed.success) return parsed.data;
  throw new Failure('InvalidSpec', `The spec is not valid: ${describeIssues(parsed.error)}.`);
}
