import { gzipSync } from 'node:zlib';
import { Failure } from '../../contract/failures.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import { type K3sRole, k3sRoleOf, type UserDataInput } from './input.ts';
import { joinScript, unitDropIn } from './join-script.ts';
import { k3sConfig } from './k3s-config.ts';
import { checkPaths, PATHS, SERVER_PATHS } from './paths.ts';
import { toYaml11 } from './yaml-1-1.ts';

export const MAX_USER_DATA_BYTES = 32_768;

// The k3s of a snapshot would otherwise join on the first boot, before the script has prepared the host.
function holdBack({ unit }: K3sRole): string {
  return `systemctl --no-block stop ${unit} 2>/dev/null || true`;
}

/** k3s takes the certificate authorities that it finds at its first start, and makes the rest. */
function certificateFiles({
  ca,
  clusterInit,
}: UserDataInput): { path: string; permissions: string; content: string | undefined }[] {
  if (!clusterInit) return [{ path: SERVER_PATHS.ca, permissions: '0644', content: ca }];
  return Object.entries({ 'server-ca': clusterInit.serverCa, 'client-ca': clusterInit.clientCa }).flatMap(
    ([name, { certificate, key }]) => [
      { path: `${SERVER_PATHS.tls}/${name}.crt`, permissions: '0644', content: certificate },
      { path: `${SERVER_PATHS.tls}/${name}.key`, permissions: '0600', content: key },
    ],
  );
}

function cloudConfigOf(input: UserDataInput, script: { content: string; encoding?: 'gz+b64' }): string {
  const isServer = isControlPlanePool(input.pool);
  const cloudConfig = {
    bootcmd: [['cloud-init-per', 'instance', 'fleetwright-hold-k3s', 'sh', '-c', holdBack(k3sRoleOf(input.pool))]],
    write_files: [
      { path: PATHS.script, permissions: '0700', ...script },
      { path: PATHS.k3sConfig, permissions: '0600', content: toYaml11(k3sConfig(input)) },
      { path: (isServer ? SERVER_PATHS : PATHS).unitDropIn, permissions: '0644', content: unitDropIn(input) },
      ...(isServer ? certificateFiles(input) : []),
      ...input.secretFiles.map(({ path, content }) => ({ path, permissions: '0600', content })),
      ...input.pool.cloudInit.files.map(({ path, mode, content }) => ({ path, permissions: mode, content })),
    ],
    runcmd: [['sh', PATHS.script]],
  };
  return `#cloud-config\n${toYaml11(cloudConfig)}`;
}

/** The cloud-config of one new server. It holds the token: keep it out of logs, errors and histories. */
export function renderUserData(input: UserDataInput): string {
  checkPaths(input);
  const script = joinScript(input);
  let userData = cloudConfigOf(input, { content: script });
  // Only these hosts have a longer script than release 0.1 gave them, and a spec that fitted then must still fit.
  if (!input.pool.publicNet.ipv4 && Buffer.byteLength(userData) > MAX_USER_DATA_BYTES) {
    userData = cloudConfigOf(input, { content: gzipSync(script).toString('base64'), encoding: 'gz+b64' });
  }
  const bytes = Buffer.byteLength(userData);
  if (bytes <= MAX_USER_DATA_BYTES) return userData;
  throw new Failure(
    'InvalidSpec',
    `The user data of pool ${input.poolName} takes ${bytes} bytes, and Hetzner allows ${MAX_USER_DATA_BYTES}. Shorten cloudInit or the worker's secret files, or move them into a snapshot.`,
  );
}
