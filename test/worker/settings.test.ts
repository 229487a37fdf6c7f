import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { loadKubeconfig } from '../../worker/kubeconfig.ts';
import { readSettings } from '../../worker/settings.ts';

const dir = mkdtempSync(join(tmpdir(), 'fleetwright-settings-'));
afterAll(() => rmSync(dir, { recursive: true }));

function file(name: string, content: string | object) {
  writeFileSync(join(dir, name), typeof content === 'string' ? content : stringify(content));
  return join(dir, name);
}

const read = (env: NodeJS.ProcessEnv, clusters?: string) =>
  readSettings({ HOME: dir, HCLOUD_TOKEN: 'token', ...env }, clusters);

/** Every refusal is also held to not repeating a value. */
const refusal = (words: string) =>
  expect.objectContaining({
    name: 'SettingsError',
    message: expect.toSatisfy((message: string) => message.includes(words) && !message.includes('s3cret')),
  });

describe('the environment', () => {
  test('a token is enough, and empty variables count as unset', () => {
    expect(read({ TEMPORAL_ADDRESS: '', HCLOUD_ENDPOINT: '', FLEETWRIGHT_LISTEN: '' })).toMatchObject({
      clusters: [{ name: undefined, hcloudEndpoint: 'https://api.hetzner.cloud/v1', secretFiles: [] }],
      requestTimeoutMs: 20_000,
      taskQueue: 'fleetwright',
      temporal: { is: 'local', port: 7233, uiPort: 8233, dataDir: join(dir, '.local/state/fleetwright') },
      listen: undefined,
      webhookUrl: undefined,
    });
  });

  test.each(['', '# No profile yet.\n'])("Temporal's config file may be %j", (content) => {
    const env = { TEMPORAL_ADDRESS: '127.0.0.1:0', TEMPORAL_CONFIG_FILE: file('temporal.toml', content) };
    expect(read(env).temporal).toMatchObject({ is: 'configured', connection: { address: '127.0.0.1:0' } });
    expect(() => read({ ...env, TEMPORAL_PROFILE: 'prod' })).toThrow(refusal("Profile 'prod' not found"));
  });

  test('secrets come from files, as editors leave them', () => {
    const settings = read({
      HCLOUD_TOKEN: '',
      HCLOUD_TOKEN_FILE: file('token', '\ufeffhetzner\r\n'),
      FLEETWRIGHT_AGENT_TOKEN_FILE: file('agent', 'K10abc::node:pw\n'),
      FLEETWRIGHT_SECRET_FILES: `/etc/rancher/k3s/registries.yaml=${file('registries', 'mirrors: {}\n')}`,
      FLEETWRIGHT_WEBHOOK_URL_FILE: file('webhook', 'https://hooks.example/x\n'),
      TEMPORAL_ADDRESS: 'cloud.example:7233',
      TEMPORAL_NAMESPACE: 'ops',
      TEMPORAL_API_KEY_FILE: file('key', 'key\n'),
    });
    expect(settings).toMatchObject({
      clusters: [
        {
          hcloudToken: 'hetzner',
          agentToken: 'K10abc::node:pw',
          secretFiles: [{ path: '/etc/rancher/k3s/registries.yaml', content: 'mirrors: {}\n' }],
        },
      ],
      webhookUrl: 'https://hooks.example/x',
      temporal: { namespace: 'ops', connection: { address: 'cloud.example:7233', apiKey: 'key', tls: true } },
    });
  });

  test.each([
    ['9464', { host: '127.0.0.1', port: 9464 }],
    ['0.0.0.0:80', { host: '0.0.0.0', port: 80 }],
    ['[::]:9464', { host: '::', port: 9464 }],
  ])('listens on %s', (text, address) => {
    expect(read({ FLEETWRIGHT_LISTEN: text }).listen).toEqual(address);
  });

  test.each(['http://127.0.0.1:4000/v1', 'http://localhost/v1', 'http://[::1]/v1'])('allows %s', (endpoint) => {
    expect(read({ HCLOUD_ENDPOINT: endpoint }).clusters[0].hcloudEndpoint).toBe(endpoint);
  });

  test.each<[NodeJS.ProcessEnv, string]>([
    [{ HCLOUD_TOKEN: '' }, 'There is no Hetzner token'],
    [{ HCLOUD_TOKEN: 's3cret s3cret' }, 'HCLOUD_TOKEN: expected one line'],
    [{ HCLOUD_TOKEN_FILE: 'x' }, 'Both HCLOUD_TOKEN and HCLOUD_TOKEN_FILE'],
    [{ HCLOUD_TOKEN: '', HCLOUD_TOKEN_FILE: 's3cret' }, 'HCLOUD_TOKEN_FILE names a file that cannot be read (ENOENT)'],
    [{ HCLOUD_TOKEN: '', HCLOUD_TOKEN_FILE: file('empty', '\n') }, 'it is empty'],
    [{ HCLOUD_ENDPOINT: 'http://api.example/v1' }, 'only to loopback'],
    [{ HCLOUD_ENDPOINT: 'http://127.0.0.1.example/v1' }, 'only to loopback'],
    [{ HCLOUD_ENDPOINT: 's3cret' }, 'HCLOUD_ENDPOINT: expected an http or https URL'],
    [{ FLEETWRIGHT_WEBHOOK_URL: 'https://me:s3cret@hooks.example' }, 'user name or a password'],
    [{ FLEETWRIGHT_REQUEST_TIMEOUT: '20' }, 'a duration with a unit'],
    [{ FLEETWRIGHT_LOG_LEVEL: 'loud' }, 'FLEETWRIGHT_LOG_LEVEL'],
    [{ FLEETWRIGHT_LISTEN: '70000' }, 'a port from 1 to 65535'],
    [{ FLEETWRIGHT_SECRET_FILES: 'registries.yaml' }, 'PATH_ON_HOST=LOCAL_PATH'],
    [{ TEMPORAL_API_KEY: 's3cret' }, 'TEMPORAL_ADDRESS is not'],
    [{ TEMPORAL_CONFIG_FILE: file('broken.toml', 'api_key = "s3cret') }, "Temporal's settings cannot be read"],
  ])('refuses %o', (env, words) => {
    expect(() => read(env)).toThrow(refusal(words));
  });
});

describe('a clusters file', () => {
  const prod = { hcloudTokenFile: 'prod-token' };
  file('prod-token', 'of-prod\n');

  test("has paths relative to itself, and takes no credential of the environment's", () => {
    const staging = { hcloudTokenFile: file('other', 'of-staging'), kubeconfig: 'kube', context: 'admin' };
    const clusters = file('clusters.yaml', { clusters: { prod, staging } });
    expect(read({ FLEETWRIGHT_AGENT_TOKEN: 'shared' }, clusters).clusters).toMatchObject([
      { name: 'prod', hcloudToken: 'of-prod', agentToken: undefined },
      { name: 'staging', hcloudToken: 'of-staging', kubeconfig: join(dir, 'kube'), context: 'admin' },
    ]);
  });

  test.each<[string | object, string]>([
    [{ clusters: { prod: { ...prod, hcloudToken: 's3cret' } } }, 'clusters.prod: Unrecognized key: "hcloudToken"'],
    [{ clusters: { prod }, extra: 1 }, 'Unrecognized key: "extra"'],
    [{ clusters: {} }, 'at least one cluster'],
    [{ clusters: { prod: { ...prod, hcloudEndpoint: 'http://api.example' } } }, 'only to loopback'],
    [{ clusters: { prod: { hcloudTokenFile: 'missing' } } }, 'clusters.prod.hcloudTokenFile names a file'],
    ['clusters:\n  prod: s3cret\n  prod: s3cret\n', ':3: not valid YAML (DUPLICATE_KEY)'],
  ])('refuses %j', (content, words) => {
    expect(() => read({}, file('bad.yaml', content))).toThrow(refusal(words));
  });
});

describe('the kubeconfig', () => {
  const configOf = (name: string) =>
    file(`${name}.kubeconfig`, {
      'current-context': name,
      contexts: [{ name, context: { cluster: name, user: name } }],
      clusters: [{ name, cluster: { server: `https://${name}.example` } }],
    });
  const both = [configOf('prod'), configOf('staging')].join(delimiter);
  const serverOf = (kubeconfig?: string, context?: string) =>
    loadKubeconfig({ kubeconfig, context }, { HOME: dir }).getCurrentCluster()?.server;

  test("of several files has the first one's context, unless another is named", () => {
    expect([serverOf(both), serverOf(both, 'staging')]).toEqual(['https://prod.example', 'https://staging.example']);
  });

  test('may be missing or empty, for a worker that only creates clusters', () => {
    for (const kubeconfig of [undefined, file('blank', '\n'), file('bare', { clusters: [] })])
      expect(serverOf(kubeconfig)).toBeUndefined();
  });

  test.each([
    [both, 'prdo', 'no cluster for the context prdo'],
    [
      file('contextless', { clusters: [{ name: 'a', cluster: { server: 'https://a.example' } }] }),
      undefined,
      'no current context',
    ],
    [file('damaged', 'users: [{token: s3cret\n]: :'), undefined, 'cannot be used'],
  ])('is refused (%#)', (kubeconfig, context, words) => {
    expect(() => serverOf(kubeconfig, context)).toThrow(refusal(words));
  });
});
