import { rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { ControlPlaneSpec } from './k3s-server/hosts.ts';
import { CLUSTER, JOIN_ADDRESS } from './names.ts';

/** To suit machines that boot in seconds. */
function timeoutsFor(bootSeconds: number): string {
  const ready = Math.ceil(Math.max(60, bootSeconds * 2));
  return `timeouts: { ready: ${ready}s, stable: 2s, drain: 2m, gate: 5m, resume: 1h, api: 30s }`;
}

/** A spec for the sandbox's cluster. */
export function sandboxSpec(k3sVersion: string, bootSeconds: number, controlPlane?: ControlPlaneSpec): string {
  return `apiVersion: fleetwright/v1
name: ${CLUSTER}
k3s: { version: ${k3sVersion}, server: "${JOIN_ADDRESS}" }
hetzner: { network: ${CLUSTER}, firewalls: [${CLUSTER}], sshKeys: [${CLUSTER}] }
${controlPlane ? stringify({ controlPlane }) : ''}pools:
  workers:
    count: 2
    serverTypes: [cx33, cpx32] # in order of preference
    locations: [fsn1, nbg1]
    image: { name: ubuntu-24.04 }
${timeoutsFor(bootSeconds)}
`;
}

/** A spec for the cluster that an empty sandbox is to get. */
export function emptySandboxSpec(k3sVersion: string, bootSeconds: number): string {
  return `apiVersion: fleetwright/v1
name: ${CLUSTER}
k3s: { version: ${k3sVersion} }
api: { allowedRanges: [127.0.0.1] }
controlPlane: { count: 1, serverTypes: [cx23], locations: [fsn1, nbg1, hel1] }
pools:
  workers:
    count: 2
    serverTypes: [cx33, cpx32] # in order of preference
    locations: [fsn1, nbg1]
${timeoutsFor(bootSeconds)}
`;
}

/** Writes `cluster.yaml`, and returns its path. */
export async function writeSpecFile(sandbox: { dir: string; spec: string }): Promise<string> {
  const file = join(sandbox.dir, 'cluster.yaml');
  await writeFile(file, sandbox.spec);
  return file;
}

/** Writes `env` for a shell to source, and returns its path. Scripts wait for it, so it appears whole. */
export async function writeEnvFile(sandbox: { dir: string; env: Record<string, string> }): Promise<string> {
  const file = join(sandbox.dir, 'env');
  const lines = Object.entries(sandbox.env).map(([name, value]) => `export ${name}=${shellWord(value)}\n`);
  await writeFile(`${file}.new`, lines.join(''), { mode: 0o600 });
  await rename(`${file}.new`, file);
  return file;
}

export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
