// Which cluster a command is about.
import type { Fleetwright } from '../client/index.ts';
import { capped } from '../contract/text/words.ts';
import { usageError } from './errors.ts';

export interface ClusterOptions {
  cluster?: string | undefined;
  file?: string | undefined;
}

/** By an option or the environment. */
export async function namedCluster({ cluster, file }: ClusterOptions): Promise<string | undefined> {
  const inFile = file === undefined ? undefined : await nameInFile(file);
  if (cluster !== undefined && inFile !== undefined && cluster !== inFile) {
    throw usageError(`${file} is for cluster ${inFile}, and --cluster names ${cluster}.`);
  }
  return cluster ?? inFile ?? (process.env.FLEETWRIGHT_CLUSTER || undefined);
}

export async function clusterName(client: Fleetwright, options: ClusterOptions): Promise<string> {
  const named = await namedCluster(options);
  if (named !== undefined) return named;

  const known = await client.clusters();
  if (known.length > 1) throw usageError(`Temporal knows the clusters ${capped(known)}. Choose one with --cluster.`);
  const only = known[0] ?? (await (await import('./recorded-cluster.ts')).recordedCluster());
  if (only !== undefined) return only;
  throw usageError('No cluster is known yet. Name one with --cluster, or begin with `fleetwright apply -f FILE`.');
}

/** Most commands are given no file, and start sooner without the YAML parser. */
async function nameInFile(file: string): Promise<string> {
  const { readSpecFile } = await import('./spec-file.ts');
  return (await readSpecFile(file)).spec.name;
}
