import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';

export interface Endpoints {
  /** Takes an empty Temporal profile. */
  dir: string;
  tools: string;
  temporal: { address: string; namespace: string };
  kubeconfig: string;
  hcloudEndpoint: string;
  hcloudToken: string;
  addressUrl: string;
  dataDir?: string;
  serverToken?: string | undefined;
}

/** The variables that point fleetwright, `temporal`, `kubectl` and `hcloud` at a sandbox. */
export async function sandboxEnvironment(endpoints: Endpoints): Promise<Record<string, string>> {
  // The user's own profile could add an API key or TLS settings that are meant for a real Temporal.
  const profile = join(endpoints.dir, 'temporal.toml');
  await writeFile(profile, '[profile.default]\n');
  return {
    TEMPORAL_ADDRESS: endpoints.temporal.address,
    TEMPORAL_NAMESPACE: endpoints.temporal.namespace,
    TEMPORAL_CONFIG_FILE: profile,
    TEMPORAL_PROFILE: 'default',
    KUBECONFIG: endpoints.kubeconfig,
    HCLOUD_ENDPOINT: endpoints.hcloudEndpoint,
    HCLOUD_TOKEN: endpoints.hcloudToken,
    FLEETWRIGHT_TOOLS: endpoints.tools,
    FLEETWRIGHT_ADDRESS_URL: endpoints.addressUrl,
    // The user's own folder may have the keys of a real cluster of the same name.
    FLEETWRIGHT_DATA_DIR: endpoints.dataDir ?? join(endpoints.dir, 'worker-data'),
    ...(endpoints.serverToken && { FLEETWRIGHT_SERVER_TOKEN: endpoints.serverToken }),
  };
}

/** `env` without the settings that could lead to a real cluster, project or Temporal. */
export function withoutRealSettings(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const real = /^(TEMPORAL_|HCLOUD_|KUBERNETES_|KUBECONFIG$|FLEETWRIGHT_(?!TOOLS$|CACHE$))/;
  return Object.fromEntries(Object.entries(env).filter(([name]) => !real.test(name)));
}
