// Runs the join script in a folder that stands for a host. Three things keep it from the real one: every absolute
// path in it is moved into the folder; PATH has only stand-ins and a few text tools; and it never runs as root.
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { cloudConfigWith, type Options } from './inputs.ts';

const REAL_TOOLS = [
  'sh',
  'awk',
  'cat',
  'cut',
  'dirname',
  'grep',
  'mkdir',
  'timeout',
  'cp',
  'touch',
  'chmod',
  'sed',
  'base64',
];
const NOBODY = 65534;
const ABSOLUTE_PATH = /(?<![\w/.:*])\/(?=\w{2})/g;

const PRIVATE_ROUTE = '10.0.0.1 dev enp7s0 src 10.0.1.5 uid 0 \\    cache';
export const PUBLIC_ROUTE = '10.0.0.1 via 172.31.1.1 dev eth0 src 203.0.113.9 uid 0 \\    cache';

/** Shell for a stand-in: runs `before` the first `times` times. */
export function atFirst(times: number, before: string) {
  return `echo >>"$0.calls"; if [ "$(grep -c '' "$0.calls")" -le ${times} ]; then ${before}; fi`;
}

export const STAND_INS = {
  ip: `case "$*" in *'route get'*) echo '${PRIVATE_ROUTE}' ;; esac`,
  curl: 'while [ "$1" != -o ]; do shift; done; cp "$ROOT/installer" "$2"',
  systemctl: 'case $1 in cat | is-active) exit 1 ;; esac',
  mountpoint: 'exit 1',
  mount: '',
  sleep: '',
  'apt-get': '',
};

const INSTALLER = `echo "installer $* $INSTALL_K3S_VERSION skip-download=$INSTALL_K3S_SKIP_DOWNLOAD \
skip-start=$INSTALL_K3S_SKIP_START" >>"$ROOT/calls"`;

interface Machine {
  /** `null` takes a program away. */
  programs?: Record<string, string | null>;
  files?: Record<string, string>;
}

export function scratchHost(options: Options = {}, machine: Machine = {}) {
  const root = fs.mkdtempSync(join(tmpdir(), 'fleetwright-host-'));
  onTestFinished(() => fs.rmSync(root, { recursive: true, force: true }));
  const write = (path: string, content: string, mode = 0o644) => {
    fs.mkdirSync(dirname(join(root, path)), { recursive: true });
    fs.writeFileSync(join(root, path), content, { mode });
  };
  const read = (path: string) => fs.readFileSync(join(root, path), 'utf8').replaceAll(root, '');

  const config = cloudConfigWith(options);
  const script = config.runcmd[0]![1]!;
  const files = {
    '/calls': '',
    '/installer': INSTALLER,
    '/dev/null': '',
    '/etc/fstab': 'UUID=1 / ext4 defaults 0 1\n',
    '/var/lib/cloud/data/instance-id': '4711\n',
    ...machine.files,
  };
  for (const [path, content] of Object.entries(files)) write(path, content);
  for (const { path, content } of config.write_files) {
    write(path, path === script ? content.replace(ABSOLUTE_PATH, `${root}/`) : content);
  }
  for (const [name, body] of Object.entries({ ...STAND_INS, ...machine.programs })) {
    if (body !== null) write(`/bin/${name}`, `#!/bin/sh\necho "${name} $*" >>"$ROOT/calls"\n${body}\n`, 0o755);
  }
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) {
    for (const path of ['', ...fs.readdirSync(root, { recursive: true, encoding: 'utf8' })]) {
      fs.chownSync(join(root, path), user.uid, user.gid);
    }
  }
  for (const tool of REAL_TOOLS) fs.symlinkSync(find(tool), join(root, 'bin', tool));

  const sh = (...args: string[]) => {
    const env = { PATH: join(root, 'bin'), ROOT: root };
    const result = spawnSync(join(root, 'bin/sh'), args, { cwd: root, env, ...user });
    if (result.error) throw result.error;
    return { status: result.status, log: result.stderr.toString().replaceAll(root, ''), calls: read('/calls') };
  };
  return {
    read,
    has: (path: string) => fs.existsSync(join(root, path)),
    run: (...args: string[]) => sh(join(root, script), ...args),
    /** Runs a test's own shell in the host's folder. Its paths must be relative. */
    shell: (text: string) => sh('-c', text),
  };
}

function find(tool: string) {
  const folders = ['/usr/bin', '/bin', ...(process.env.PATH ?? '').split(delimiter)];
  const path = folders.map((folder) => join(folder, tool)).find((path) => fs.existsSync(path));
  if (!path) throw new Error(`This test needs ${tool}. Install coreutils, grep, sed and awk.`);
  return path;
}
