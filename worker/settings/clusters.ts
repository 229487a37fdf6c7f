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
import { dataDirOf } from './temporal.ts';
import { hetznerEndpoint, webUrl } from './values.ts';

const HETZNER = 'https://api.hetzner.cloud/v1';
const ADDRESS_URL = 'https://ip.hetzner.com';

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
        s3AccessKeyFile: text.optional(),
        s3SecretKeyFile: text.optional(),
        secretFiles: z.record(pathOnHost, text).default({}),
      }),
    )
    .refine((clusters) => Object.keys(clusters).length > 0, 'needs at least one cluster'),
});

function endpointOf(env: NodeJS.ProcessEnv): string {
  return variable(env, 'HCLOUD_ENDPOINT', hetznerEndpoint.default(HETZNER));
}

export function addressUrlOf(env: NodeJS.ProcessEnv): string {
  return variable(env, 'FLEETWRIGHT_ADDRESS_URL', webUrl.default(ADDRESS_URL));
}

function s3KeysOf(accessKey: string | undefined, secretKey: string | undefined): ClusterSettings['s3Keys'] {
  if (!accessKey !== !secretKey)
    throw new SettingsError('S3 needs both an access key and a secret key, and only one is set.');
  return accessKey && secretKey ? { accessKey, secretKey } : undefined;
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
    dataDir: dataDirOf(env),
    addressUrl: addressUrlOf(env),
    s3Keys: s3KeysOf(
      secretVariable(env, 'FLEETWRIGHT_S3_ACCESS_KEY'),
      secretVariable(env, 'FLEETWRIGHT_S3_SECRET_KEY'),
    ),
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
    const secret = (key: `${'agentToken' | 'serverToken' | 's3AccessKey' | 's3SecretKey'}File`): string | undefined =>
      entry[key] && secretInFile(beside(entry[key]), source(key));
    return {
      name,
      hcloudToken: secretInFile(beside(entry.hcloudTokenFile), source('hcloudTokenFile')),
      hcloudEndpoint: entry.hcloudEndpoint ?? endpointOf(env),
      kubeconfig: entry.kubeconfig ? beside(entry.kubeconfig) : env.KUBECONFIG || undefined,
      context: entry.context,
      agentToken: secret('agentTokenFile'),
      serverToken: secret('serverTokenFile'),
      dataDir: dataDirOf(env),
      addressUrl: addressUrlOf(env),
      s3Keys: s3KeysOf(secret('s3AccessKeyFile'), secret('s3SecretKeyFile')),
      secretFiles: Object.entries(entry.secretFiles).map(([path, local]) => ({
        path,
        content: readText(beside(local), source(`secretFiles.${path}`)),
      })),
    };
  });
}
