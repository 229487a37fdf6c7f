import { z } from 'zod';
import { type Taint, taintId } from '../values.ts';
import { drainSchema, gateSchema, hooksSchema, rebootSchema, rolloutSchema } from './disruption.ts';
import {
  dnsLabel,
  hetznerName,
  labels,
  labelValue,
  list,
  poolName,
  positiveDuration,
  scalar,
  settableKey,
  settableLabels,
  splitTaint,
  text,
} from './values.ts';

export const DEFAULT_IMAGE = 'ubuntu-24.04';

const imageSchema = z
  .strictObject({
    name: text.optional().describe('A system image, such as ubuntu-24.04.'),
    id: z.int().positive().optional().describe('One image, and so one architecture.'),
    selector: labels
      .refine((selector) => Object.keys(selector).length > 0, 'an empty selector would match every snapshot')
      .optional()
      .describe('The labels of a snapshot.'),
    version: scalar
      .optional()
      .describe(
        'Narrows `selector` by the label `version`, or else the OS version or a word of the description. "1.4" matches v1.4 and 1.4.2, but not 1.40.',
      ),
  })
  .transform(({ name, id, selector, version }, context) => {
    const choices = [
      name === undefined ? undefined : ({ by: 'name', name } as const),
      id === undefined ? undefined : ({ by: 'id', id } as const),
      selector && ({ by: 'selector', selector, version } as const),
    ].filter((choice) => choice !== undefined);
    if (choices[0] && choices.length === 1 && (selector || version === undefined)) return choices[0];
    context.addIssue('an image has exactly one of name, id and selector; version goes with selector');
    return z.NEVER;
  });

const taintSchema = z.preprocess(
  splitTaint,
  z.strictObject(
    {
      key: settableKey,
      value: labelValue.default(''),
      effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
    },
    { error: (issue) => (issue.code === 'invalid_type' ? 'expected key=value:Effect' : undefined) },
  ),
);

export function writtenTaint({ key, value, effect }: Taint): string {
  return `${key}${value && `=${value}`}:${effect}`;
}

const absolutePath = z
  .string()
  .regex(/^(\/(?!\.\.?(\/|$))[\w@+=:,.-]+)+$/, 'expected an absolute path without spaces, `.` or `..`');

// A shell cannot be given a NUL, and cloud-init cannot encode half a character.
const hostText = z.string().refine((value) => !/[\0\p{Cs}]/u.test(value), 'holds a NUL or half a surrogate pair');

const cloudInitSchema = z.strictObject({
  packages: list(z.string().regex(/^[A-Za-z0-9][\w.+:~=-]*$/, 'not a package name'))
    .default([])
    .describe('Installed before k3s starts.'),
  files: list(
    z.strictObject({
      path: absolutePath,
      content: hostText,
      mode: z
        .string('expected a mode in quotes, such as "0644"')
        .regex(/^0?[0-7]{3}$/, 'expected a mode such as "0644"')
        .transform((mode) => mode.padStart(4, '0'))
        .default('0644'),
    }),
  )
    .default([])
    .describe('Written before k3s starts, with mode `"0644"` unless one is given.'),
  commands: list(hostText.min(1, 'must not be empty'))
    .default([])
    .describe('Shell commands, run in order as root before k3s starts. A failure stops the join.'),
});

const volumeSchema = z.strictObject({
  name: dnsLabel(10).default('data'),
  size: z.int().min(10).max(10_240).describe('From 10 to 10,240 GB.'),
  mount: absolutePath,
  format: z.enum(['ext4', 'xfs']).default('ext4'),
  reclaimPolicy: z.enum(['Retain', 'Delete']).default('Retain').describe('Whether the volume goes with its host.'),
});

/** Settings of k3s that differ from host to host, hold a credential, or have a field of their own. */
export const OWN_K3S_KEYS = [
  'server',
  'token',
  'token-file',
  'node-name',
  'with-node-id',
  'node-ip',
  'node-external-ip',
  'node-label',
  'node-taint',
  'vpn-auth',
];
const k3sKey = z
  .string()
  .regex(/^[a-z][a-z0-9-]*$/, "expected a key of k3s's config.yaml, without leading hyphens")
  .refine((key) => !OWN_K3S_KEYS.includes(key), 'fleetwright sets this itself, or it would hold a credential');

function distinct(keys: string[]): boolean {
  return new Set(keys).size === keys.length;
}

const taintsSchema = list(taintSchema).refine(
  (items) => distinct(items.map(taintId)),
  'two taints have the same key and effect',
);

export const poolCount = z.int().min(0).max(2000);

export const poolFields = z.strictObject({
  count: poolCount,
  serverTypes: list(hetznerName, 1).describe('In order of preference. x86 and ARM may be mixed.'),
  locations: list(hetznerName, 1).describe('Hosts are spread over these.'),
  image: imageSchema.prefault({ name: DEFAULT_IMAGE }).describe('Exactly one of `name`, `id` and `selector`.'),
  labels: settableLabels.default({}).describe('Labels of the Node.'),
  taints: taintsSchema
    .default([])
    .describe('Each may also be written `key=value:Effect`, or as hetzner-k3s writes it.'),
  startupTaints: taintsSchema
    .default([])
    .describe('Set when a host registers, for a DaemonSet or an operator to lift. The host counts only after that.'),
  serverLabels: settableLabels.default({}).describe('Labels of the server.'),
  subnet: z
    .cidrv4('expected a range, such as 10.0.1.0/24')
    .optional()
    .describe("The range of one of the network's subnets. Left out, Hetzner chooses."),
  publicNet: z
    .strictObject({ ipv4: z.boolean().default(true), ipv6: z.boolean().default(true) })
    .prefault({})
    .describe('Public addresses. A cluster with IPv6 needs `ipv6`, and a host without IPv4 needs a NAT gateway.'),
  spread: z.boolean().default(false).describe('Keep the servers in spread placement groups, of ten each.'),
  k3sConfig: z
    .record(
      k3sKey,
      z.union(
        [z.string(), z.boolean(), z.int(), z.array(z.string())],
        'expected text or a list of text; put it in quotes',
      ),
    )
    .default({})
    .describe("More settings for the agent's config.yaml."),
  cloudInit: cloudInitSchema.prefault({}),
  volumes: list(volumeSchema)
    .refine((items) => distinct(items.map(({ name }) => name)), 'each volume needs a name of its own')
    .refine((items) => distinct(items.map(({ mount }) => mount)), 'each volume needs a mount of its own')
    .default([])
    .describe(
      'Each host gets its own, formatted by Hetzner and mounted before k3s starts. Names have up to 10 characters.',
    ),
  readiness: z
    .strictObject({
      ignore: list(text)
        .default([])
        .describe(
          'DaemonSets and upgrade Plans (name or namespace/name), and CSI drivers, that a new host does not wait for.',
        ),
    })
    .prefault({}),
  maxAge: positiveDuration
    .optional()
    .describe('Older hosts are replaced, or rebuilt. Age counts from the create or the last rebuild.'),
  repair: z
    .strictObject({ after: positiveDuration.prefault('10m') })
    .optional()
    .describe('Fence and replace a host that has been NotReady or off for this long. `repair: {}` turns it on.'),
  reboot: rebootSchema.prefault({}),
  rollout: rolloutSchema.prefault({}),
  drain: drainSchema.prefault({}),
  gates: list(gateSchema)
    .default([])
    .describe('What has to hold before a host is disrupted. Each has exactly one of the three checks below.'),
  hooks: hooksSchema.prefault({}),
  renamedFrom: poolName.optional().describe('The earlier name of this pool, whose hosts it takes over.'),
});

export const taintsStayOrAreLifted = z.refine<{ taints: Taint[]; startupTaints: Taint[] }>(
  (pool) => !pool.startupTaints.some((taint) => pool.taints.map(taintId).includes(taintId(taint))),
  {
    path: ['startupTaints'],
    error: 'a taint either stays or is lifted; list it under taints or startupTaints, not both',
  },
);

const autoscaleSchema = z
  .strictObject({
    min: poolCount.default(0).describe('The fewest hosts that the pool keeps.'),
    max: poolCount.describe('The most hosts that the pool may have, beside replacements.'),
    idle: positiveDuration.prefault('10m').describe('How long a host must be unneeded before it is removed.'),
  })
  .refine(({ min, max }) => min <= max, { path: ['min'], error: 'must not be more than max' });

export type Autoscale = z.output<typeof autoscaleSchema>;

export function withinBounds(count: number, autoscale: Autoscale | undefined): number {
  return Math.max(autoscale?.min ?? 0, Math.min(count, autoscale?.max ?? Infinity));
}

const isMapping = z.object({});

export const poolSchema = poolFields
  .extend({
    count: poolCount
      .optional()
      .describe(
        'How many hosts, up to 2,000. It is required without `autoscale`, and with that it is only the size to start at.',
      ),
    autoscale: autoscaleSchema.optional().describe('Add hosts for pending pods, and remove those that are unneeded.'),
  })
  .refine(({ count, autoscale }) => count !== undefined || autoscale !== undefined, {
    // Also beside other mistakes, so that one run names them all.
    when: ({ value }) => isMapping.safeParse(value).success,
    path: ['count'],
    error: 'a pool without autoscale needs this: how many hosts it has',
  })
  .refine((pool) => !Object.keys(pool.labels).some(isControlPlaneLabel), {
    path: ['labels'],
    error: 'this label would mark the hosts as control plane, and a pool has only workers',
  })
  .check(taintsStayOrAreLifted)
  .transform((pool) => ({ ...pool, count: withinBounds(pool.count ?? 0, pool.autoscale) }));

export function isControlPlaneLabel(key: string): boolean {
  return /^node-role\.kubernetes\.io\/(control-plane|master|etcd)$/.test(key);
}

/** `role` is set on the pool that `controlPlane` describes. */
export type Pool = z.output<typeof poolSchema> & { role?: 'control-plane' };
export type ImageChoice = Pool['image'];
export type PoolVolume = Pool['volumes'][number];
