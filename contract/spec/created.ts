// The parts of a spec for a cluster that fleetwright creates.

import ipaddr from 'ipaddr.js';
import { z } from 'zod';
import { dnsLabel, list, text } from './values.ts';

const rangeHelp = 'expected an address or a range, such as 203.0.113.7 or 198.51.100.0/24';

/** Hetzner takes only ranges, and only with their host bits unset. */
const addressRange = z
  .string(rangeHelp)
  .trim()
  .pipe(z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], rangeHelp))
  .transform((written) => {
    const family = written.includes(':') ? ipaddr.IPv6 : ipaddr.IPv4;
    const range = written.includes('/') ? written : `${written}/${family === ipaddr.IPv6 ? 128 : 32}`;
    return `${family.networkAddressFromCIDR(range).toString()}/${family.parseCIDR(range)[1]}`;
  });

export const apiSchema = z.strictObject({
  allowedRanges: list(addressRange, 1)
    .refine((ranges) => ranges.length <= 100, 'a firewall rule takes 100 ranges at most')
    .describe(
      "Who may reach port 6443 on the servers' own addresses. The worker has to be among them, and the firewall opens nothing else.",
    ),
  loadBalancer: z
    .enum(['private', 'public'])
    .default('private')
    .describe(
      'Hosts join through it. A public one gives the API an address that lasts, and opens it to everyone, as no firewall guards a load balancer.',
    ),
});

const chartVersion = z
  .string('expected a version in quotes, such as "1.2.0"')
  .regex(/^v?\d[\w.+-]*$/, 'expected one version, such as 1.2.0');

/** The names of the HelmCharts of Hetzner's two add-ons. */
export const CLOUD_CONTROLLER_CHART = 'hcloud-cloud-controller-manager';
export const CSI_CHART = 'hcloud-csi';

const chartSchema = z.strictObject({
  name: dnsLabel(40).refine(
    (name) => name !== CLOUD_CONTROLLER_CHART && name !== CSI_CHART,
    'fleetwright installs this one; addOns sets its version',
  ),
  repo: z.url({ protocol: /^https?$/, error: 'expected the URL of a Helm repository' }).optional(),
  chart: text.optional().describe('Default: the name. Without `repo`, an oci:// address.'),
  version: chartVersion,
  namespace: dnsLabel(63).optional().describe('Default: the name. It is made if it is missing.'),
  values: z.record(z.string(), z.unknown()).default({}),
});

export const addOnsSchema = z.strictObject({
  cloudController: chartVersion
    .optional()
    .describe('The version of its chart. Default: the one that is installed, or a pinned one for a new cluster.'),
  csi: chartVersion.optional().describe('Likewise, for the CSI driver.'),
  charts: list(
    chartSchema.refine(
      ({ repo, chart }) => repo ?? chart?.startsWith('oci://'),
      'needs a repo, or a chart that starts with oci://',
    ),
  )
    .refine(
      (charts) => new Set(charts.map(({ name }) => name)).size === charts.length,
      'each chart needs a name of its own',
    )
    .default([])
    .describe('Helm charts that k3s installs. Put no secret in `values`.'),
});

export const etcdSnapshotsSchema = z.strictObject({
  s3: z.strictObject({
    endpoint: z
      .string()
      .regex(/^[\w.-]+(:\d+)?$/, 'expected a host name without https://, such as fsn1.your-objectstorage.com'),
    bucket: text,
    region: text.optional(),
    folder: text.optional().describe("Default: the cluster's name."),
  }),
});

export type Chart = z.output<typeof chartSchema>;
