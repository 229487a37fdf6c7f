import { stringify } from 'yaml';
import { Failure } from '../../contract/failures.ts';
import { capped } from '../../contract/text/words.ts';
import { infrastructureOf } from '../../domain/cluster/infrastructure.ts';
import { advertisedUrl, kubeconfigOf } from '../../domain/cluster/kubeconfig.ts';
import { controlPlaneSelector } from '../../domain/host/hosts.ts';
import { CredentialStore } from '../../state/credentials.ts';
import { dataDirOf } from '../../worker/settings/temporal.ts';
import { openAccess } from '../access.ts';
import { type ClusterOptions, namedCluster } from '../cluster-name.ts';
import { EXIT, usageError } from '../errors.ts';
import { type JsonOption, paint, print, printJson, say } from '../output.ts';

/** It reads the worker's data folder, as keys never pass through Temporal. */
export async function run(options: ClusterOptions & JsonOption): Promise<number> {
  const dataDir = dataDirOf(process.env);
  const store = new CredentialStore(dataDir);
  const known = store.clusters();
  const cluster = (await namedCluster(options)) ?? (known.length === 1 ? known[0] : undefined);
  if (cluster === undefined && known.length > 1)
    throw usageError(`${dataDir} has the keys of ${capped(known)}. Choose one with --cluster.`);
  const credentials = cluster !== undefined && known.includes(cluster) ? store.read(cluster) : undefined;
  if (cluster === undefined || !credentials) {
    throw usageError(
      `${dataDir} has the keys of no cluster${cluster ? ` ${cluster}` : ''}. Run this where the worker ran \`create\`, with its FLEETWRIGHT_DATA_DIR.`,
    );
  }

  const { provider } = openAccess(cluster);
  const [servers, balancers] = await Promise.all([
    provider.servers.withLabels(controlPlaneSelector(cluster)),
    provider.loadBalancers.list(),
  ]);
  const { balancer } = infrastructureOf(cluster, { networks: [], firewalls: [], balancers });
  const server = advertisedUrl(balancer, servers);
  if (!server) throw new Failure('ObservationFailed', `The project has no running control-plane server of ${cluster}.`);
  const config = kubeconfigOf(cluster, server, credentials);
  if (options.json) printJson(config);
  else print(stringify(config, { lineWidth: 0 }).trimEnd());
  if (!balancer?.publicIpv4)
    say(paint('dim', 'The kubeconfig names one control-plane host. Print it again once that has been replaced.'));
  return EXIT.success;
}
