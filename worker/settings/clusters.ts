// One cluster from the environment, or many from a file.
import { dirname, resolve } from 'node:path';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import {
  checked,
  readText,
  secretInFile,
  secretVariable,
  SettingsError,
  variable,
} from '../../client/settings/variables.ts';
import { dnsLabel, text } from '../../contract/spec/values.ts';
import type { ClusterSettings } from '../clusters.ts';
import { hetznerEndpoint } from './values.ts';

const HETZNER = 'https://api.hetzner.cloud/v1';

const pathOnHost = z.string().regex(/^\/.*[^/]$/, 'expected the absolute path of a file on the host');

const secretFileList = z
  .string()
  .transform((list) => list.split(',').map((pair) => pair.split('=').map((path) => path.trim())))
  .pipe(z.array(z.tuple([pathOnHost, text], 'expected PATH_ON_HOST=LOCAL_PATH')))
  .default([]);

const clustersFile = z.strictObject({
  clusters: z
    .record(
      dnsLabel(63),
      z.strictObject({
        hcloudTokenFile: text,
        hcloudEndpoint: hetznerEndpoint.optional(),
        kubeconfig: text.optional(),
        context: text.optional(),
        agentTokenFile: text.optional(),
        serverTokenFile: text.optional(),
        secretFiles: z.record(pathOnHost, text).default({}),
      }),
    )
    .refine((clusters) => Object.keys(clusters).length > 0, 'needs at least one cluster'),
});

function endpointOf(env: NodeJS.ProcessEnv): string {
  return variable(env, 'HCLOUD_ENDPOINT', hetznerEndpoint.default(HETZNER));
}

export function clusterFromEnv(env: NodeJS.ProcessEnv): ClusterSettings {
  const token = secretVariable(env, 'HCLOUD_TOKEN');
  if (token === undefined)
    throw new SettingsError('There is no Hetzner token. Set HCLOUD_TOKEN or HCLOUD_TOKEN_FILE, or give --clusters.');
  return {
    name: undefined,
    hcloudToken: token,
    hcloudEndpoint: endpointOf(env),
    kubeconfig: env.KUBECONFIG || undefined,
    agentToken: secretVariable(env, 'FLEETWRIGHT_AGENT_TOKEN'),
    serverToken: secretVariable(env, 'FLEETWRIGHT_SERVER_TOKEN'),
    secretFiles: variable(env, 'FLEETWRIGHT_SECRET_FILES', secretFileList).map(([path, local]) => ({
      path,
      content: readText(local, `FLEETWRIGHT_SECRET_FILES, for ${path},`),
    })),
  };
}

function readYaml(file: string): unknown {
  const document = parseDocument(readText(file, `--clusters ${file}`), { merge: true });
  const [error] = document.errors;
  // The parser's own message quotes the file.
  if (error) throw new SettingsError(`${file}:${error.linePos?.[0].line ?? 1}: not valid YAML (${error.code}).`);
  return document.toJS();
}

/** Credentials come from the file alone, so that one cluster's never reach another's hosts. */
export function clustersFromFile(env: NodeJS.ProcessEnv, file: string): ClusterSettings[] {
  const beside = (path: string): string => resolve(dirname(file), path);
  return Object.entries(checked(clustersFile, readYaml(file), file).clusters).map(([name, entry]) => {
    const source = (key: string): string => `${file}: clusters.${name}.${key}`;
    return {
      name,
      hcloudToken: secretInFile(beside(entry.hcloudTokenFile), source('hcloudTokenFile')),
      hcloudEndpoint: entry.hcloudEndpoint ?? endpointOf(env),
      kubeconfig: entry.kubeconfig ? beside(entry.kubeconfig) : env.KUBECONFIG || undefined,
      context: entry.context,
      agentToken: entry.agentTokenFile && secretInFile(beside(entry.agentTokenFile), source('agentTokenFile')),
      serverToken: entry.serverTokenFile && secretInFile(beside(entry.serverTokenFile), source('serverTokenFile')),
      secretFiles: Object.entries(entry.secretFiles).map(([path, local]) => ({
        path,
        content: readText(beside(local), source(`secretFiles.${path}`)),
      })),
    };
  });
}
