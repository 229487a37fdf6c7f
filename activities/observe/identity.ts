// Makes sure that the token, the kubeconfig and the input all mean the same cluster, before anything is written.
import { Failure } from '../../contract/failures.ts';
import { effectiveSpec } from '../../contract/spec/effective.ts';
import { parseSpec, type Spec } from '../../contract/spec/spec.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { didYouMean } from '../../contract/text/near-match.ts';
import { hasControlPlaneRole, type Identity, nodeFinder } from '../../domain/host/hosts.ts';
import type { Network, Server } from '../../domain/objects/cloud.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { autoscaledPools, withAutoscaledCounts } from '../../domain/pool/autoscaled.ts';
import { currentCounts } from '../../domain/pool/count.ts';
import { specOf, withSpec } from '../../domain/pool/record.ts';
import { currentPoolName, withCurrentPool } from '../../domain/pool/rename.ts';
import { ApiError } from '../../http/api-error.ts';
import type { StoredRecord } from '../../state/store.ts';
import type { Context } from '../runtime/context.ts';

export interface Cluster {
  identity: Identity;
  stored: StoredRecord | undefined;
  /** With the given spec applied, if there is one. */
  record: ClusterRecord;
  spec: Spec;
  network: Network;
  /** Those that carry the cluster's name, the control plane's only if the spec has it. One of a renamed pool has the new name in its label here. */
  servers: Server[];
  /** By the name of such a server: what its label really says. */
  formerPools: Map<string, string>;
  nodes: Node[];
}

async function readOwnRecord(context: Context): Promise<StoredRecord | undefined> {
  const stored = await context.mustLookUp('the record', context.store.readRecord());
  if (stored && stored.record.cluster !== context.run.cluster) {
    throw new Failure(
      'WrongCluster',
      `The worker's kubeconfig is for cluster ${stored.record.cluster}, not ${context.run.cluster}.`,
    );
  }
  return stored;
}

function noStoredSpec(cluster: string): Failure {
  const advice = 'Store one with `fleetwright apply -f FILE`. Then start the run again.';
  return new Failure('InvalidInput', `Cluster ${cluster} has no stored spec.`, advice);
}

/** For work on the record alone, which goes on while Hetzner is down. */
export async function requireOwnRecord(context: Context): Promise<StoredRecord> {
  const stored = await readOwnRecord(context);
  if (!stored) throw noStoredSpec(context.run.cluster);
  return stored;
}

/** With no record to go by, the proof is a Node whose server is in the project. */
async function proveSameProject(context: Context, nodes: readonly Node[]): Promise<void> {
  if ((await context.provider.servers.list()).some(nodeFinder(nodes))) return;
  throw new Failure('WrongCluster', "No Node of the kubeconfig's cluster is a server in the token's project.");
}

type Basis = Pick<Cluster, 'record' | 'spec' | 'network'>;

async function storedBasis({ provider, run }: Context, record?: ClusterRecord, spec?: Spec): Promise<Basis> {
  if (!record || !spec) throw noStoredSpec(run.cluster);
  // A subnet may have been added a moment ago, for this very run.
  const network = Object.values(spec.pools).some((pool) => pool.subnet)
    ? (await provider.project.networks()).find(({ id }) => id === record.networkId)
    : await provider.project.network(record.networkId);
  if (network) return { record, spec, network };
  const message = `The worker's token is for a project without the cluster's network ${record.networkId}.`;
  throw new Failure('WrongCluster', message);
}

async function givenBasis(
  context: Context,
  { stored, servers, nodes }: Pick<Cluster, 'stored' | 'servers' | 'nodes'>,
  written: unknown,
  wanted: string,
): Promise<Basis> {
  const networks = await context.provider.project.networks();
  if (!networks.some(({ id }) => id === stored?.record.networkId)) await proveSameProject(context, nodes);
  const network = networks.find(({ name }) => name === wanted);
  if (!network) {
    const names = networks.map(({ name }) => name);
    throw new Failure('InvalidSpec', `The project has no network ${wanted}.${didYouMean(wanted, names)}`);
  }
  const change = { written: written as ClusterRecord['spec'], cluster: context.run.cluster, networkId: network.id };
  const record = withAutoscaledCounts(withSpec(stored?.record, change, servers), stored?.record, servers);
  return { record, spec: specOf(record), network };
}

export async function openCluster(context: Context, written?: unknown): Promise<Cluster> {
  const { provider, kube, run } = context;
  const given = written === undefined ? undefined : parseSpec(written);
  const stored = await readOwnRecord(context);
  const storedSpec = stored && specOf(stored.record);
  if (storedSpec) context.connection.lastTimeouts = storedSpec.timeouts;
  if (storedSpec && !given) context.retryBudgetMs = storedSpec.timeouts.api;
  const [clusterUid, nodes = [], servers = []] = await Promise.all([
    kube.clusterUid(),
    context.mustLookUp('the list of nodes', kube.nodes()),
    context.mustLookUp('the list of servers', provider.servers.list(run.cluster)),
  ]);
  const foreign = servers.find(({ labels }) => (labels[LABEL.clusterUid] ?? clusterUid) !== clusterUid);
  if (foreign) {
    throw new Failure(
      'WrongCluster',
      `Server ${foreign.name} belongs to a cluster ${run.cluster} that is not the one in the worker's kubeconfig.`,
    );
  }
  const seen = { identity: { cluster: run.cluster, clusterUid }, stored, servers, nodes };
  const basis = await (given
    ? givenBasis(context, seen, written, effectiveSpec(given).hetzner.network)
    : storedBasis(context, stored?.record, storedSpec));
  const formerPools = servers.flatMap(({ name, labels: { [LABEL.pool]: label } }) =>
    label !== undefined && currentPoolName(basis.record, label) !== label ? [[name, label] as const] : [],
  );
  return {
    ...seen,
    ...basis,
    servers: servers
      .filter((server) => basis.spec.controlPlane || !hasControlPlaneRole(server))
      .map((server) => withCurrentPool(basis.record, server)),
    formerPools: new Map(formerPools),
  };
}

/**
 * For an observation that steps are planned on. A host that the autoscaler has admitted since the record was read, and
 * whose lock has gone since, would look like a surplus. The activity's retry observes again.
 */
export async function assertSameCounts(context: Context, { spec, stored }: Cluster): Promise<void> {
  const pools = autoscaledPools(spec);
  if (!stored || pools.length === 0) return;
  const [before, now] = [stored, await requireOwnRecord(context)].map(({ record }) => currentCounts(record));
  if (pools.some((pool) => before?.get(pool) !== now?.get(pool)))
    throw new ApiError('transient', 'The autoscaler changed a count while the cluster was being observed');
}
