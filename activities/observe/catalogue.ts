// What new hosts can be made from: types, firewalls and image pins.
import { own } from '../../contract/collections.ts';
import { Failure, type Problem } from '../../contract/failures.ts';
import { type Lookup, present } from '../../contract/lookup.ts';
import { CONTROL_PLANE } from '../../contract/names.ts';
import { ownNames } from '../../contract/spec/effective.ts';
import type { ImageChoice, Pool } from '../../contract/spec/pool.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { digest } from '../../contract/stored/digest.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { whyUnmanageable } from '../../domain/control-plane/server-flags.ts';
import { hasControlPlaneRole } from '../../domain/host/hosts.ts';
import { ipFamiliesOf, type IpFamily, ipFamilyFaults, unreportedAddress } from '../../domain/host/node-addresses.ts';
import type { Image, Prices, Server, ServerType } from '../../domain/objects/cloud.ts';
import type { ControlPlaneFacts } from '../../domain/plan/types.ts';
import { desiredCount } from '../../domain/pool/count.ts';
import { bootstrapFault, contestedLabels, missingNames, projectFaults } from '../../domain/pool/feasibility.ts';
import { describeImage, type PinRequest, resolvePins } from '../../domain/pool/images.ts';
import { architecturesOf } from '../../domain/pool/placement.ts';
import { stateOf, withState } from '../../domain/pool/record.ts';
import { noTypeOffered, retiredTypes, unknownTypes, unsoldLocations } from '../../domain/pool/server-types.ts';
import { lookUp } from '../../http/api-error.ts';
import type { Context } from '../runtime/context.ts';
import type { Cluster } from './identity.ts';

export interface Catalogue {
  /** The cluster's record, with its pins resolved. */
  record: ClusterRecord;
  types: ServerType[];
  /** Read only under `limits.monthlyCost`. */
  prices: Prices | undefined;
  firewalls: number[];
  createsBlocked: Map<string, Problem>;
}

/**
 * Checks that new hosts would get the addresses that they need. It lists the project's servers only if the Nodes lack
 * one, and warns if no server confirms the fault.
 */
function addressCheck(
  context: Context,
  cluster: Cluster,
  families: readonly IpFamily[],
): (name: string, pool: Pool) => Promise<string[]> {
  let servers: Lookup<Server[]> | undefined;
  return async (name, pool) => {
    const unreported = unreportedAddress(pool, cluster, families);
    if (!unreported) return ipFamilyFaults(pool, families);
    servers ??= await context.tryLookUp('the list of servers', context.provider.servers.list());
    const isProved = present(servers)?.some((server) => unreported.isProvedBy(server));
    if (!isProved) context.warn(`Pool ${name}: ${unreported.message}`);
    return [...ipFamilyFaults(pool, families), ...(isProved ? [unreported.message] : [])];
  };
}

/**
 * The first read of the price list is not retried, so that a repair never waits for it. A caller that needs prices
 * retries here.
 */
export async function retryPrices(
  context: Context,
  { cluster, catalogue }: { cluster: Cluster; catalogue: Catalogue },
): Promise<void> {
  if (cluster.spec.limits?.monthlyCost === undefined) return;
  catalogue.prices ??= present(await context.tryLookUp('the price list', context.provider.project.prices()));
}

/**
 * `pools` are those that may get a new host. Pools that share an image share its look-up. `versionToCome` is for a
 * cluster that has no API yet.
 */
export async function readCatalogue(
  context: Context,
  cluster: Cluster,
  pools: readonly string[],
  consent: PinRequest['consent'],
  versionToCome?: string,
): Promise<Catalogue> {
  const { provider, kube, connection } = context;
  const { spec, network } = cluster;
  const [types, firewalls, apiServerVersion, prices] = await Promise.all([
    provider.project.serverTypes(),
    spec.hetzner.firewalls.length > 0 ? provider.project.firewalls() : [],
    versionToCome ?? kube.version(),
    spec.limits?.monthlyCost === undefined ? undefined : lookUp(provider.project.prices()).then(present),
  ]);
  const lookups = new Map<string, Lookup<Image[]>>();
  const imagesFor = async (choice: ImageChoice): Promise<Lookup<Image[]>> => {
    const lookup =
      lookups.get(digest(choice)) ??
      (await context.tryLookUp(`the list for ${describeImage(choice)}`, provider.project.images(choice)));
    lookups.set(digest(choice), lookup);
    return lookup;
  };

  const ipFamilies = ipFamiliesOf(cluster.nodes);
  const addressFaults = addressCheck(context, cluster, ipFamilies);

  const known = firewalls.map(({ name }) => name);
  // The converge makes that one again, so its absence keeps no spec from being stored.
  const lost = spec.api && !known.includes(ownNames(spec).firewall) ? [ownNames(spec).firewall] : [];
  const noFirewall: Problem | undefined =
    lost.length > 0 && versionToCome === undefined
      ? { type: 'NotConverged', message: `No host is added while firewall ${lost.join()} is missing.` }
      : undefined;

  let { record } = cluster;
  const createsBlocked = new Map<string, Problem>();
  for (const [name, pool] of Object.entries(spec.pools)) {
    if (!pools.includes(name) || own(record.retired, name)) continue;
    const { pins, problem, warnings } = resolvePins({
      choice: pool.image,
      architectures: architecturesOf(pool, types),
      pins: stateOf(record, name).pins,
      images: await imagesFor(pool.image),
      servers: cluster.servers.filter(({ labels }) => labels[LABEL.pool] === name),
      consent,
    });
    record = withState(record, name, () => ({ pins }));
    const faults = [
      ...projectFaults(spec, pool, { network, types, firewalls: [...known, ...lost] }),
      ...(await addressFaults(name, pool)),
    ];
    const fault: Problem | undefined =
      faults.length > 0
        ? { type: 'InvalidSpec', message: faults.join(' ') }
        : bootstrapFault(spec, name, pool, { ...connection, apiServerVersion, ipFamilies, nodes: cluster.nodes });
    // A retired server type is an obstacle only while the pool lacks hosts.
    const hosts = cluster.servers
      .filter(({ labels }) => labels[LABEL.pool] === name)
      .filter(({ type, location }) => pool.serverTypes.includes(type) && pool.locations.includes(location)).length;
    const isShort = hosts < desiredCount(pool, stateOf(record, name));
    const obstacle = fault ?? problem ?? noFirewall ?? (isShort ? noTypeOffered(pool, types, Date.now()) : undefined);
    if (obstacle) createsBlocked.set(name, obstacle);
    context.warn(
      ...[
        ...warnings,
        ...unknownTypes(pool, types),
        ...retiredTypes(pool, types, Date.now()),
        ...unsoldLocations(pool, types, Date.now()),
        ...contestedLabels(pool),
      ].map((warning) => `Pool ${name}: ${warning}`),
    );
  }
  const ids = firewalls.filter(({ name }) => spec.hetzner.firewalls.includes(name)).map(({ id }) => id);
  return { record, types, prices, firewalls: ids, createsBlocked };
}

/** What is wrong with the control plane as a whole says more than a fault of its template. */
export function blockIfUnmanageable(
  { connection }: Context,
  { spec, nodes, servers }: Cluster,
  { access }: ControlPlaneFacts,
  { createsBlocked }: Catalogue,
): void {
  const pool = own(spec.pools, CONTROL_PLANE);
  const seen = {
    nodes,
    servers: servers.filter(hasControlPlaneRole),
    balancers: access.balancers,
    hasAgentToken: Boolean(connection.agentToken),
  };
  const problem = pool && whyUnmanageable({ spec, pool }, seen);
  const keepsSpecOut = (each: Problem | undefined): boolean => each?.type === 'InvalidSpec';
  if (problem && (keepsSpecOut(problem) || !keepsSpecOut(createsBlocked.get(CONTROL_PLANE))))
    createsBlocked.set(CONTROL_PLANE, problem);
}

/** The faults that refuse a new spec, and that in a stored one would only block creates. */
export async function infeasibilities(context: Context, spec: Spec, { createsBlocked }: Catalogue): Promise<string[]> {
  const keys = spec.hetzner.sshKeys.length > 0 ? await context.provider.project.sshKeys() : [];
  return [
    ...missingNames(
      'SSH key',
      spec.hetzner.sshKeys,
      keys.map(({ name }) => name),
    ),
    ...[...createsBlocked]
      .filter(([, { type }]) => type === 'InvalidSpec')
      .map(([pool, { message }]) => `Pool ${pool}: ${message}`),
  ];
}

export async function assertFeasible(context: Context, { spec }: Cluster, catalogue: Catalogue): Promise<void> {
  const faults = await infeasibilities(context, spec, catalogue);
  if (faults.length > 0) throw new Failure('InvalidSpec', `${faults.join(' ')} The spec was not stored.`);
}
