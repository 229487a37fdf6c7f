// Hetzner's replies, as far as we use them. Nothing else of a reply is kept, a root password least of all.
import { z } from 'zod';
import type { LoadBalancer } from '../../domain/disruption/load-balancers.ts';
import type {
  Image,
  Network,
  PlacementGroup,
  Prices,
  ProjectObject,
  Server,
  ServerType,
  Volume,
} from '../../domain/objects/cloud.ts';
import type { ServerAction } from '../provider.ts';

const time = z.iso.datetime({ offset: true }).transform((text) => Date.parse(text));
const labels = z.record(z.string(), z.string());
const architecture = z.enum(['x86', 'arm']);
const price = z.object({ net: z.coerce.number() }).transform(({ net }) => net);
const monthlyByLocation = z
  .array(z.object({ location: z.string(), price_monthly: price }))
  .transform((prices) => Object.fromEntries(prices.map((each) => [each.location, each.price_monthly])));

const publicAddress = z.object({ ip: z.string(), blocked: z.boolean().default(false) }).nullish();

export const named = z.object({ id: z.number(), name: z.string() });

export function projectObject(kind: ProjectObject['kind']): z.ZodType<ProjectObject> {
  return z
    .object({ ...named.shape, labels, protection: z.object({ delete: z.boolean() }).optional() })
    .transform(({ protection, ...rest }) => ({ ...rest, kind, protected: protection?.delete ?? false }));
}

export const image: z.ZodType<Image> = z
  .object({
    id: z.number(),
    type: z.string(),
    status: z.string(),
    name: z.string().nullable(),
    description: z.string(),
    os_version: z.string().nullish(),
    disk_size: z.number().optional(),
    image_size: z.number().nullish(),
    protection: z.object({ delete: z.boolean() }).optional(),
    architecture,
    labels,
    created: time,
    deleted: z.string().nullish(),
    deprecation: z.object({}).nullish(),
  })
  .transform(({ status, deleted, deprecation, os_version, disk_size, image_size, protection, name, ...rest }) => ({
    ...rest,
    diskGb: disk_size,
    sizeGb: image_size ?? undefined,
    protected: protection?.delete,
    name: name ?? undefined,
    osVersion: os_version ?? undefined,
    usable: status === 'available' && !deleted && !deprecation,
  }));

export const server: z.ZodType<Server> = z
  .object({
    ...named.shape,
    status: z.string(),
    created: time,
    labels,
    server_type: z.object({ name: z.string(), architecture }),
    location: z.object({ name: z.string() }),
    image: image.nullish().catch(undefined),
    primary_disk_size: z.number().optional(),
    private_net: z.array(z.object({ network: z.number(), ip: z.string() })),
    public_net: z.object({
      ipv4: publicAddress,
      ipv6: publicAddress,
      firewalls: z.array(z.object({ id: z.number() })).optional(),
    }),
    volumes: z.array(z.number()).default([]),
    load_balancers: z.array(z.number()).default([]),
    placement_group: z.object({ id: z.number() }).nullish(),
    protection: z.object({ delete: z.boolean() }),
  })
  .transform(
    ({
      server_type,
      location,
      image,
      primary_disk_size,
      private_net,
      public_net,
      load_balancers,
      placement_group,
      protection,
      ...rest
    }) => ({
      ...rest,
      providerId: `hcloud://${rest.id}`,
      type: server_type.name,
      architecture: server_type.architecture,
      location: location.name,
      image: image ?? undefined,
      diskGb: primary_disk_size,
      privateNets: private_net,
      publicIpv4: public_net.ipv4?.ip,
      publicIpv6: public_net.ipv6?.ip,
      blockedAddresses: [public_net.ipv4, public_net.ipv6].flatMap((each) => (each?.blocked ? each.ip : [])),
      loadBalancers: load_balancers,
      firewalls: public_net.firewalls?.map(({ id }) => id),
      placementGroup: placement_group?.id,
      protected: protection.delete,
    }),
  );

export interface Action extends ServerAction {
  command: string;
}

export const action: z.ZodType<Action> = z
  .object({
    id: z.number(),
    command: z.string(),
    status: z.enum(['running', 'success', 'error']),
    error: z.object({ code: z.string(), message: z.string() }).nullish(),
  })
  .transform(({ error, ...rest }) => ({ ...rest, error: error ? error.message || error.code : undefined }));

export const serverType: z.ZodType<ServerType> = z
  .object({
    name: z.string(),
    architecture,
    cores: z.number(),
    memory: z.number(),
    disk: z.number(),
    prices: monthlyByLocation,
    locations: z.array(
      z.object({
        name: z.string(),
        available: z.boolean().default(true),
        deprecation: z.object({ unavailable_after: time }).nullish(),
      }),
    ),
  })
  .transform(({ prices, locations, cores, memory, disk, ...rest }) => ({
    ...rest,
    size: { cores, memoryGb: memory, diskGb: disk },
    monthly: prices,
    offers: locations.map((each) => ({
      location: each.name,
      inStock: each.available,
      retiredAt: each.deprecation?.unavailable_after,
    })),
  }));

export const prices: z.ZodType<Prices> = z
  .object({
    currency: z.string(),
    volume: z.object({ price_per_gb_month: price }),
    image: z.object({ price_per_gb_month: price }).optional(),
    load_balancer_types: z.array(z.object({ name: z.string(), prices: monthlyByLocation })).default([]),
    primary_ips: z.array(z.object({ type: z.string(), prices: monthlyByLocation })),
  })
  .transform(({ currency, volume, image, load_balancer_types, primary_ips }) => ({
    currency,
    volumeGbMonthly: volume.price_per_gb_month,
    imageGbMonthly: image?.price_per_gb_month,
    loadBalancerMonthly: Object.fromEntries(load_balancer_types.map(({ name, prices }) => [name, prices])),
    ipv4Monthly: primary_ips.find(({ type }) => type === 'ipv4')?.prices ?? {},
  }));

export const network: z.ZodType<Network> = z
  .object({ ...named.shape, ip_range: z.string(), subnets: z.array(z.object({ ip_range: z.string().optional() })) })
  .transform(({ ip_range, subnets, ...rest }) => ({
    ...rest,
    range: ip_range,
    subnets: subnets.flatMap((each) => each.ip_range ?? []),
  }));

export const volume: z.ZodType<Volume> = z
  .object({
    ...named.shape,
    labels,
    size: z.number(),
    location: z.object({ name: z.string() }),
    linux_device: z.string(),
    format: z.string().nullish(),
    // `assignee` takes over from `server`, which goes on 2027-10-27.
    server: z.number().nullish(),
    assignee: z.object({ id: z.number() }).nullish(),
    protection: z.object({ delete: z.boolean() }),
  })
  .transform(({ location, linux_device, format, server, assignee, protection, ...rest }) => ({
    ...rest,
    location: location.name,
    device: linux_device,
    format: format ?? undefined,
    attachedTo: assignee?.id ?? server ?? undefined,
    protected: protection.delete,
  }));

export const placementGroup: z.ZodType<PlacementGroup> = z.object({
  ...named.shape,
  labels,
  servers: z.array(z.number()),
});

const selector = z.object({ selector: z.string() }).transform((each) => each.selector);

/** Only a target of type `server` has `server`, and only one of type `label_selector` has `targets`. */
const serverTarget = z.object({
  server: z.object({ id: z.number(), ip: z.string().nullish() }).nullish(),
  health_status: z.array(z.object({ status: z.string() })).nullish(),
  use_private_ip: z.boolean().nullish(),
});

export const loadBalancer: z.ZodType<LoadBalancer> = z
  .object({
    ...named.shape,
    labels,
    private_net: z.array(z.object({ network: z.number(), ip: z.string() })),
    protection: z.object({ delete: z.boolean() }),
    load_balancer_type: z.object({ name: z.string() }),
    location: z.object({ name: z.string() }),
    public_net: z.object({ enabled: z.boolean(), ipv4: z.object({ ip: z.string().nullish() }) }),
    services: z.array(z.object({ listen_port: z.number(), destination_port: z.number() })),
    targets: z.array(
      serverTarget.extend({ label_selector: selector.nullish(), targets: z.array(serverTarget).nullish() }),
    ),
  })
  .transform(({ id, name, labels, private_net, services, targets, ...rest }) => ({
    kind: 'load-balancer' as const,
    id,
    name,
    labels,
    protected: rest.protection.delete,
    type: rest.load_balancer_type.name,
    location: rest.location.name,
    publicIpv4: (rest.public_net.enabled && rest.public_net.ipv4.ip) || undefined,
    privateNets: private_net,
    services: services.map((each) => ({ port: each.listen_port, targetPort: each.destination_port })),
    forService: 'hcloud-ccm/service-uid' in labels,
    selectors: targets.flatMap((target) => target.label_selector ?? []),
    serverTargets: targets.flatMap(({ server, use_private_ip }) => {
      const ipv6 = server?.ip?.includes(':') ? server.ip : undefined;
      return server
        ? [{ loadBalancer: id, server: server.id, usePrivateIp: use_private_ip ?? false, ...(ipv6 && { ipv6 }) }]
        : [];
    }),
    servers: targets
      .flatMap((target) => target.targets ?? [target])
      .flatMap(({ server, health_status }) =>
        server ? [{ id: server.id, healthy: health_status?.some(({ status }) => status === 'healthy') ?? false }] : [],
      ),
  }));

export const firewallSelectors: z.ZodType<string[]> = z
  .object({ applied_to: z.array(z.object({ label_selector: selector.nullish() })) })
  .transform(({ applied_to }) => applied_to.flatMap((each) => each.label_selector ?? []));

/** The one object that a reply is about. */
export function under<T>(key: string, schema: z.ZodType<T>): z.ZodType<T> {
  return z.object({ [key]: schema }).transform((reply) => reply[key] as T);
}

export const actionReply = under('action', action);
export const actionsReply = under('actions', z.array(action));
