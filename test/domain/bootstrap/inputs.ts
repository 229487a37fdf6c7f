import { parse } from 'yaml';
import type { Pool } from '../../../contract/spec/pool.ts';
import { parseSpec } from '../../../contract/spec/spec.ts';
import type { UserDataInput } from '../../../domain/bootstrap/input.ts';
import { renderUserData } from '../../../domain/bootstrap/user-data.ts';

export const TOKEN = `K10${'0'.repeat(64)}::abcdef.0123456789abcdef`;
export const VOLUME = { device: '/dev/disk/by-id/scsi-0HC_Volume_7', mount: '/mnt/data', format: 'xfs' };

/** Text that would break out of careless YAML or shell, or change its type. */
export const AWKWARD_TEXT = [
  `'; touch escaped; echo '`,
  '"$(touch escaped)" `touch escaped` $HOME ${x:-y} $& \\',
  'line\nEOF\nruncmd: [touch escaped]\n---\n...\n',
  '  leading space\n\ttab # comment\n\n\n',
  'no',
  '0644',
  '1:30',
  '~',
  '*alias &anchor !tag {{ jinja }} %s',
  'cr\r\nnel\u0085ls\u2028ps\u2029del\u007fbom\ufeff\uffff ü 🚢',
];

export type Options = Partial<Omit<UserDataInput, 'spec' | 'pool'>> & {
  pool?: object;
  k3s?: object;
  role?: Pool['role'];
};

export function inputWith({ pool, k3s, role, ...rest }: Options = {}): UserDataInput {
  const spec = parseSpec({
    apiVersion: 'fleetwright/v1',
    name: 'prod',
    k3s: { version: 'cluster', server: 'https://10.0.0.2:6443', ...k3s },
    hetzner: { network: 'prod' },
    pools: { web: { count: 1, serverTypes: 'cx33', locations: 'fsn1', ...pool } },
  });
  return {
    spec,
    poolName: 'web',
    pool: { ...spec.pools.web!, role },
    host: 'prod-web-x7k2p',
    k3sVersion: 'v1.34.3+k3s1',
    token: TOKEN,
    networkRange: '10.0.0.0/16',
    ipFamilies: ['IPv4'],
    volumes: [],
    secretFiles: [],
    ...rest,
  };
}

export const VARIETIES: Record<string, Options> = {
  defaults: {},
  'nothing of Hetzner in k3s': { k3s: { cloudProvider: 'none', privateInterface: false } },
  'a control-plane host': { role: 'control-plane', token: 'abcdef.0123456789abcdef', ca: 'the CA\n' },
  'everything at once': {
    ipFamilies: ['IPv4', 'IPv6'],
    volumes: [VOLUME],
    secretFiles: [{ path: '/etc/rancher/k3s/registries.yaml', content: 'configs: {}\n' }],
    pool: {
      publicNet: { ipv4: false },
      taints: 'a=b:NoSchedule',
      cloudInit: {
        packages: ['open-iscsi', 'jq=1.7'],
        commands: AWKWARD_TEXT,
        files: AWKWARD_TEXT.map((content, index) => ({ path: `/etc/text/${index}`, content })),
      },
    },
  },
};

export interface CloudConfig {
  bootcmd: string[][];
  write_files: { path: string; permissions: string; content: string; encoding?: string }[];
  runcmd: string[][];
}

export function cloudConfigWith(options?: Options): CloudConfig {
  return parse(renderUserData(inputWith(options)), { version: '1.1' });
}

export function fileIn(config: CloudConfig, path: string) {
  return config.write_files.find((file) => file.path === path)!;
}
