// Finds a cluster's kubeconfig. The client's own search is not used: it ends at localhost:8080 when it finds nothing.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { SettingsError } from '../client/settings/variables.ts';
import { didYouMean } from '../contract/text/near-match.ts';
import { messageOf } from '../contract/text/words.ts';

function fromFiles(files: string): KubeConfig {
  const merged = new KubeConfig();
  for (const file of files.split(delimiter).filter(Boolean)) {
    try {
      const config = new KubeConfig();
      if (readFileSync(file, 'utf8').trim() === '') continue;
      config.loadFromFile(file);
      // As in kubectl, the first file to name a context wins.
      merged.mergeConfig(config, Boolean(merged.currentContext));
    } catch (error) {
      // Later lines quote the file.
      throw new SettingsError(`The kubeconfig ${file} cannot be used: ${messageOf(error).split('\n')[0]}`);
    }
  }
  return merged;
}

function fromUsualPlaces(env: NodeJS.ProcessEnv): KubeConfig {
  if (env.KUBECONFIG) return fromFiles(env.KUBECONFIG);
  const atHome = join(env.HOME || homedir(), '.kube', 'config');
  if (existsSync(atHome)) return fromFiles(atHome);
  const config = new KubeConfig();
  if (env.KUBERNETES_SERVICE_HOST) config.loadFromCluster();
  return config;
}

/** It may have no cluster at all, for a worker that serves only those which it creates. */
export function loadKubeconfig(
  { kubeconfig, context }: { kubeconfig: string | undefined; context?: string | undefined },
  env = process.env,
): KubeConfig {
  const config = kubeconfig ? fromFiles(kubeconfig) : fromUsualPlaces(env);
  if (context) config.setCurrentContext(context);
  if (config.getCurrentCluster() || (config.clusters.length === 0 && !config.currentContext)) return config;
  const wanted = config.currentContext;
  if (!wanted)
    throw new SettingsError('The kubeconfig has no current context. Set one with `kubectl config use-context`.');
  const known = config.contexts.map(({ name }) => name).filter((name) => name !== wanted);
  throw new SettingsError(`The kubeconfig has no cluster for the context ${wanted}.${didYouMean(wanted, known)}`);
}
