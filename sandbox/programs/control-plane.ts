import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { cp, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type KubeAccess, KubeApi } from '../kube/api.ts';
import { writeKubeconfig } from '../kube/kubeconfig.ts';
import {
  apiServerFlags,
  controllerManagerFlags,
  etcdFlags,
  type KubeletAccess,
  schedulerFlags,
} from './control-plane-flags.ts';
import { freePort, LOOPBACK } from './ports.ts';
import { type Program, startProgram } from './program.ts';

/** In PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

/** What an API server gets in place of the certificate that it would make for itself. */
export interface Pki {
  serverCa: string;
  /** Signed by `serverCa`, for loopback. */
  serving: KeyPair;
  /** A client with a certificate from this CA may say in headers whose request it passes on. */
  frontProxyCa: string;
}

export interface ControlPlaneOptions {
  /** The folder that holds the programs. */
  tools: string;
  /** For keys, data and logs. Data that an earlier control plane left here is discarded. */
  dir: string;
  /** How long a silent node still reads Ready. Default: 8, where a real cluster has 50. */
  nodeGraceSeconds?: number;
  kubelets?: KubeletAccess;
  pki?: Pki;
  /** For each of the programs. Default: none. */
  env?: Record<string, string>;
  /** An etcd to use, in place of starting one. */
  etcdUrl?: string;
  /** The folder of a control plane whose certificate and administrator this one takes. It then runs no controllers. */
  twinOf?: string;
  /** Stops it, even while it starts. */
  signal?: AbortSignal;
}

/** How to reach a control plane. Plain data, so it can be handed to another process. */
export interface ControlPlaneAccess {
  admin: KubeAccess;
  adminKubeconfig: string;
  /** The API server's certificate for loopback, which stand-ins for it or for a kubelet may serve too. */
  tls: { cert: string; key: string };
}

export interface ControlPlane extends ControlPlaneAccess {
  /** A control plane of several members has none. */
  etcdUrl?: string;
  killApiServer(): Promise<void>;
  /** Starts the API server again on the same port and data, killing it first if it runs. */
  restartApiServer(): Promise<void>;
  stop(): Promise<void>;
}

/** Starts etcd, kube-apiserver, kube-controller-manager and kube-scheduler on loopback. */
export async function startControlPlane(options: ControlPlaneOptions): Promise<ControlPlane> {
  const { tools, dir, nodeGraceSeconds = 8, kubelets, pki, env, twinOf, signal } = options;
  const ports = { api: await freePort(), etcd: await freePort(), etcdPeer: await freePort() };
  const etcdUrl = options.etcdUrl ?? `http://${LOOPBACK}:${ports.etcd}`;
  const layout = { dir, ports, etcdUrl, nodeGraceSeconds, kubelets, hasFrontProxy: pki !== undefined };
  const server = `https://${LOOPBACK}:${ports.api}`;
  const adminKubeconfig = join(dir, 'admin.kubeconfig');

  const programs: Program[] = [];
  const start = (name: string, args: string[]): Program => {
    signal?.throwIfAborted();
    const program = startProgram({ path: join(tools, name), args, env, logFile: join(dir, `${name}.log`) });
    programs.push(program);
    return program;
  };
  // Nothing here is worth a graceful shutdown, which takes the API server up to a minute.
  const stop = async (): Promise<void> => void (await Promise.all(programs.map((program) => program.kill())));
  signal?.addEventListener('abort', () => void stop());

  try {
    const token = await (twinOf === undefined ? prepareFolder(dir) : copyCredentials(twinOf, dir));
    if (pki) await writePki(join(dir, 'pki'), pki);
    if (options.etcdUrl === undefined) {
      await start('etcd', etcdFlags(layout)).waitUntil(async () => (await fetch(`${etcdUrl}/health`)).ok);
    }

    let apiServer = start('kube-apiserver', apiServerFlags(layout));
    await apiServer.waitUntil(async () => (await readCertificates(dir)).ca !== '');
    const { ca, tls } = pki ? { ca: pki.serverCa, tls: pki.serving } : await readCertificates(dir);
    const admin = { server, ca, token };
    await writeFile(join(dir, 'ca.crt'), ca);
    await writeKubeconfig(adminKubeconfig, admin);
    await apiServer.waitUntil(() => answers(admin, '/readyz'));

    if (twinOf === undefined) {
      const controllers = start('kube-controller-manager', controllerManagerFlags(layout));
      const scheduler = start('kube-scheduler', schedulerFlags(layout));
      await controllers.waitUntil(() => answers(admin, '/api/v1/namespaces/kube-system/configmaps/kube-root-ca.crt'));
      await controllers.waitUntil(() => answers(admin, '/api/v1/namespaces/default/serviceaccounts/default'));
      // The scheduler serves nothing, so all that can be checked is that it has not ended.
      await scheduler.waitUntil(() => true);
    }

    const restartApiServer = async (): Promise<void> => {
      await apiServer.kill();
      apiServer = start('kube-apiserver', apiServerFlags(layout));
      await apiServer.waitUntil(() => answers(admin, '/readyz'));
    };
    const killApiServer = (): Promise<void> => apiServer.kill();
    return { admin, adminKubeconfig, tls, etcdUrl, killApiServer, restartApiServer, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Returns the administrator's token. */
async function prepareFolder(dir: string): Promise<string> {
  await Promise.all(['etcd', 'pki'].map((name) => rm(join(dir, name), { recursive: true, force: true })));
  await mkdir(dir, { recursive: true, mode: 0o700 });
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const token = randomBytes(24).toString('hex');
  await writeFile(join(dir, 'accounts.key'), privateKey.export({ type: 'sec1', format: 'pem' }), { mode: 0o600 });
  await writeFile(join(dir, 'tokens.csv'), `${token},admin,admin,system:masters\n`, { mode: 0o600 });
  return token;
}

/** Returns the administrator's token. */
async function copyCredentials(from: string, dir: string): Promise<string> {
  for (const name of ['pki', 'accounts.key', 'tokens.csv']) {
    await cp(join(from, name), join(dir, name), { recursive: true });
  }
  return (await readFile(join(dir, 'tokens.csv'), 'utf8')).replace(/,.*/s, '');
}

async function writePki(dir: string, { serving, frontProxyCa }: Pki): Promise<void> {
  await mkdir(dir, { recursive: true });
  const files = { 'apiserver.crt': serving.cert, 'apiserver.key': serving.key, 'front-proxy-ca.crt': frontProxyCa };
  for (const [name, content] of Object.entries(files)) await writeFile(join(dir, name), content, { mode: 0o600 });
}

/** The API server makes its own certificate, followed in the same file by the CA that signed it, and then its key. */
async function readCertificates(dir: string): Promise<{ ca: string; tls: ControlPlaneAccess['tls'] }> {
  const key = await readFile(join(dir, 'pki', 'apiserver.key'), 'utf8');
  const cert = await readFile(join(dir, 'pki', 'apiserver.crt'), 'utf8');
  const ca = key === '' ? '' : cert.slice(cert.lastIndexOf('-----BEGIN CERTIFICATE-----'));
  return { ca, tls: { cert, key } };
}

async function answers(access: KubeAccess, path: string): Promise<boolean> {
  const api = new KubeApi(access);
  try {
    await api.text(path);
    return true;
  } finally {
    api.close();
  }
}
