// The preflight of create-cluster: all that can be refused is refused here, before anything is bought.
import type { CreationPlan, CreationRequest } from '../../contract/activities/cluster.ts';
import { own } from '../../contract/collections.ts';
import { Failure } from '../../contract/failures.ts';
import { present } from '../../contract/lookup.ts';
import { specChanges } from '../../contract/spec/changes.ts';
import { effectiveSpec } from '../../contract/spec/effective.ts';
import { parseSpec, type Spec } from '../../contract/spec/spec.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { capped } from '../../contract/text/words.ts';
import { missingS3Keys } from '../../domain/cluster/add-ons.ts';
import { creationSteps, purchasesFor } from '../../domain/cluster/creation.ts';
import {
  exposureWarnings,
  infrastructureOf,
  plannedNetwork,
  type ProjectObjects,
  subnetFaults,
  takenNames,
  zoneFault,
} from '../../domain/cluster/infrastructure.ts';
import { hasControlPlaneRole } from '../../domain/host/hosts.ts';
import type { Network, Server } from '../../domain/objects/cloud.ts';
import { currentSpec } from '../../domain/pool/current-spec.ts';
import { missingNames } from '../../domain/pool/feasibility.ts';
import { specOf, withSpec } from '../../domain/pool/record.ts';
import { type Catalogue, infeasibilities, readCatalogue } from '../observe/catalogue.ts';
import { type Cluster, requireOwnRecord } from '../observe/identity.ts';
import type { Context } from '../runtime/context.ts';
import { assertWorkerIsAllowed } from './changes.ts';
import {
  assertNotDestroying,
  assertSameProject,
  listProjectObjects,
  requireCreation,
  requireCredentials,
} from './infrastructure.ts';

/** The cluster as it will be before its first server: the checks of any new spec apply to it. */
export async function catalogueBeforeCreation(
  context: Context,
  written: unknown,
  network: Network,
): Promise<Catalogue> {
  const { cluster: name } = context.run;
  const record = withSpec(
    undefined,
    { written: written as ClusterRecord['spec'], cluster: name, networkId: network.id },
    [],
  );
  const spec = specOf(record);
  const identity = { cluster: name, clusterUid: '' };
  const cluster: Cluster = {
    identity,
    stored: undefined,
    record,
    spec,
    network,
    servers: [],
    formerPools: new Map(),
    nodes: [],
  };
  const catalogue = await readCatalogue(context, cluster, Object.keys(spec.pools), 'none', spec.k3s.version);
  const faults = await infeasibilities(context, spec, catalogue);
  if (faults.length > 0) throw new Failure('InvalidSpec', faults.join(' '));
  for (const [pool, { type, message, advice }] of catalogue.createsBlocked)
    if (own(spec.pools, pool)?.count) throw new Failure(type, `Pool ${pool}: ${message}`, advice);
  return catalogue;
}

async function assertNameIsFree(
  context: Context,
  parsed: Spec,
  all: ProjectObjects,
  servers: readonly Server[],
): Promise<void> {
  const { name } = parsed;
  const taken = takenNames(parsed, all, servers);
  if (taken.length > 0) throw new Failure('AlreadyExists', taken.join(' '));
  const own = infrastructureOf(name, all);
  assertNotDestroying(name, own);
  if (own.creation !== undefined) return void requireCredentials(context, own.creation);

  assertSameProject(context, own);
  // New keys would make the worker serve the new cluster in its place.
  const hasKubeconfig = context.connection.kube.transport.server !== undefined;
  if (hasKubeconfig && (await context.store.readRecord().catch(() => undefined))?.record.cluster === name)
    throw new Failure('AlreadyExists', `The worker's kubeconfig is for a cluster ${name} already.`);
}

/** A second `cluster-init` would make an empty cluster, which the hosts and volumes of the first would take for theirs. */
export function lostControlPlane(cluster: string): Failure {
  return new Failure(
    'QuorumAtRisk',
    `Cluster ${cluster} was begun, and has no control-plane server any more. It is never begun a second time.`,
    `Restore it from a snapshot, as the runbook says, or run \`fleetwright destroy --confirm ${cluster}\` and create it anew.`,
  );
}

async function networkFor(context: Context, parsed: Spec, all: ProjectObjects): Promise<Network> {
  const spec = effectiveSpec(parsed);
  const existing = all.networks.find(({ name }) => name === spec.hetzner.network);
  const planned = plannedNetwork(spec);
  const faults = [
    zoneFault(spec, await context.provider.infrastructure.networkZones()) ?? [],
    missingNames(
      'network',
      parsed.hetzner.network ? [parsed.hetzner.network] : [],
      all.networks.map(({ name }) => name),
    ),
    existing ? [] : subnetFaults(planned),
  ].flat();
  if (faults.length > 0) throw new Failure('InvalidSpec', faults.join(' '));
  return existing ?? { ...planned, id: 0 };
}

async function warnIfNotApplied(context: Context, written: unknown): Promise<void> {
  const { record } = await requireOwnRecord(context);
  const fields = specChanges(currentSpec(record), written).map(({ field }) => field);
  if (fields.length > 0)
    context.warn(
      `The cluster exists, and its spec differs in ${capped(fields)}. \`fleetwright apply -f FILE\` changes it.`,
    );
}

export async function planCreation(context: Context, { spec: written }: CreationRequest): Promise<CreationPlan> {
  const { provider } = context;
  const parsed = parseSpec(written);
  const spec = effectiveSpec(parsed);
  if (!spec.api) {
    const advice = '`fleetwright init --new` writes a spec to start from.';
    throw new Failure('InvalidSpec', 'A cluster to create needs `api` and `controlPlane` in its spec.', advice);
  }
  const [all, servers] = await Promise.all([listProjectObjects(context), provider.servers.list(spec.name)]);
  await assertNameIsFree(context, parsed, all, servers);
  const own = infrastructureOf(spec.name, all);
  const stage = own.stage as CreationPlan['stage'];
  if (stage && stage !== 'prepared' && !servers.some(hasControlPlaneRole)) throw lostControlPlane(spec.name);
  if (stage === 'created') {
    await warnIfNotApplied(context, written);
    return { stage, wouldDo: [], cost: undefined };
  }

  const noKeys = missingS3Keys(spec, requireCreation(context));
  if (noKeys) throw new Failure(noKeys.type, noKeys.message, noKeys.advice);
  await assertWorkerIsAllowed(context, spec);
  const network = await networkFor(context, parsed, all);
  const { record, types } = await catalogueBeforeCreation(context, written, network);
  const prices = present(await context.tryLookUp('the price list', provider.project.prices()));
  const { buys, cost, warnings, refusal } = purchasesFor(record, { types, prices }, Date.now());
  if (refusal) throw new Failure(refusal.type, refusal.message, refusal.advice?.replace('apply', 'create'));
  context.warn(...exposureWarnings(spec, all.firewalls), ...warnings);
  return { stage, wouldDo: creationSteps(parsed, own, buys), cost };
}
