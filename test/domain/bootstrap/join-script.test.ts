import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { PATHS, SERVER_PATHS } from '../../../domain/bootstrap/paths.ts';
import { AWKWARD_TEXT, TOKEN, VARIETIES, VOLUME } from './inputs.ts';
import { atFirst, PUBLIC_ROUTE, scratchHost, STAND_INS } from './scratch-host.ts';

const STARTED = 'systemctl --no-block restart k3s-agent';
const withVolume = { files: { [VOLUME.device]: '' } };
const k3sAt = (version: string) => `echo 'k3s version ${version} (0a1b2c3d)'; echo 'go version go1.24'`;

function expectNoJoin(result: { status: number | null; log: string; calls: string }, why: string) {
  expect(result).toMatchObject({ status: 1, log: expect.stringContaining(why) });
  expect(result.calls).not.toMatch(/systemctl (enable|.*restart k3s)/);
}

test('a plain host installs the pinned version and starts it with its own address and ID', () => {
  const host = scratchHost();
  const { status, calls, log } = host.run();
  expect(status).toBe(0);
  expect(calls).toContain('installer agent v1.34.3+k3s1 skip-download= skip-start=true');
  expect(calls.trim().split('\n').slice(-2)).toEqual(['systemctl enable k3s-agent', STARTED]);
  expect(calls).not.toContain('route replace');
  expect(calls + log).not.toContain(TOKEN);
  expect(parse(host.read(PATHS.k3sDropIn))).toEqual({
    'kubelet-arg+': ['provider-id=hcloud://4711'],
    'node-ip': '10.0.1.5',
    'flannel-iface': 'enp7s0',
  });
});

test.each(['', 'iid-datasource-none'])('the instance ID %j is refused', (id) => {
  expectNoJoin(scratchHost({}, { files: { '/var/lib/cloud/data/instance-id': id } }).run(), 'instance ID');
});

describe('the private interface', () => {
  test('is waited for, and the public one is not taken for it', () => {
    const ip = `${atFirst(3, `echo '${PUBLIC_ROUTE}'; exit`)}\n${STAND_INS.ip}`;
    const host = scratchHost({}, { programs: { ip } });
    expect(host.run().calls.match(/^sleep/gm)).toHaveLength(3);
    expect(host.read(PATHS.k3sDropIn)).toContain('node-ip: "10.0.1.5"');
  });

  test('stops the join if it never comes', () => {
    expectNoJoin(scratchHost({}, { programs: { ip: 'exit 2' } }).run(), 'No interface has an address in 10.0.0.0/16');
  });

  test('is found under any name, in any range', () => {
    const ip = "echo '192.168.4.1 via 192.168.4.1 dev ens10 src 192.168.7.254 uid 0'";
    const host = scratchHost({ networkRange: '192.168.4.0/22' }, { programs: { ip } });
    expect(host.run().calls).toContain('route get 192.168.4.1');
    expect(parse(host.read(PATHS.k3sDropIn))).toMatchObject({ 'node-ip': '192.168.7.254', 'flannel-iface': 'ens10' });
  });

  test("gives way to the operator's flannel-iface", () => {
    const host = scratchHost({ pool: { k3sConfig: { 'flannel-iface': 'wg0' } } });
    host.run();
    expect(Object.keys(parse(host.read(PATHS.k3sDropIn)))).toEqual(['kubelet-arg+', 'node-ip']);
  });

  test('can be turned off', () => {
    const host = scratchHost({ k3s: { privateInterface: false } }, { programs: { ip: null } });
    expect(host.run().status).toBe(0);
    expect(Object.keys(parse(host.read(PATHS.k3sDropIn)))).toEqual(['kubelet-arg+']);
  });
});

describe('without a public IPv4 address', () => {
  const pool = { publicNet: { ipv4: false }, cloudInit: { packages: 'jq' } };

  test('there are a route and resolvers before anything is downloaded', () => {
    const host = scratchHost({ pool }, { files: { '/etc/resolv.conf': 'nameserver 2a01:4ff:ff00::add:1\n' } });
    expect(host.run().calls).toMatch(/route replace default via 10.0.0.1 dev enp7s0[^]*apt-get[^]*curl/);
    host.run('network');
    expect(host.read('/etc/resolv.conf')).toBe(
      'nameserver 185.12.64.1\nnameserver 185.12.64.2\nnameserver 2a01:4ff:ff00::add:1\n',
    );
  });

  test('systemd-resolved is told where it runs', () => {
    const host = scratchHost({ pool }, { programs: { systemctl: '' } });
    expect(host.run().calls).toContain('systemctl restart systemd-resolved');
    expect(host.read(PATHS.resolvedDropIn)).toContain('DNS=185.12.64.1');
    expect(host.has('/etc/resolv.conf')).toBe(false);
  });

  test('each start of k3s restores the route, and does nothing else', () => {
    const host = scratchHost({ pool });
    expect(host.read(PATHS.unitDropIn)).toContain(`ExecStartPre=/bin/sh ${PATHS.script} network`);
    const { status, calls } = host.run('network');
    expect(status).toBe(0);
    expect(calls).toContain('route replace');
    expect(calls).not.toMatch(/apt-get|curl|k3s-agent/);
  });
});

describe('volumes', () => {
  test('are mounted first, outermost first, and listed once in fstab however often the script runs', () => {
    const inner = { ...VOLUME, mount: '/mnt/data/inner' };
    const host = scratchHost({ volumes: [inner, VOLUME], pool: { cloudInit: { packages: 'jq' } } }, withVolume);
    expect(host.run().calls).toMatch(/mount -t xfs .* \/mnt\/data\n[^]*mount -t xfs .*inner\n[^]*apt-get[^]*installer/);
    host.run();
    expect(host.read('/etc/fstab').split('\n')).toEqual([
      'UUID=1 / ext4 defaults 0 1',
      `${VOLUME.device} /mnt/data xfs discard,nofail,x-systemd.device-timeout=0 0 0`,
      `${VOLUME.device} /mnt/data/inner xfs discard,nofail,x-systemd.device-timeout=0 0 0`,
      '',
    ]);
    expect(host.read(PATHS.unitDropIn)).toContain('RequiresMountsFor=/mnt/data\n');
  });

  test('stop the join when absent', () => {
    expectNoJoin(scratchHost({ volumes: [VOLUME] }).run(), 'is not attached');
  });

  test('stop the join when they cannot be mounted', () => {
    const host = scratchHost({ volumes: [VOLUME] }, { ...withVolume, programs: { mount: 'exit 32' } });
    expectNoJoin(host.run(), 'Cannot mount');
  });
});

describe("the operator's part", () => {
  test('each command reaches its shell unchanged, and none of it runs outside', () => {
    const quoted = (text: string) => `'${text.replaceAll("'", `'"'"'`)}'`;
    const commands = AWKWARD_TEXT.map((text, index) => `printf %s ${quoted(text)} >said-${index}`);
    const host = scratchHost({ pool: { cloudInit: { commands } } });
    expect(host.run().status).toBe(0);
    expect(AWKWARD_TEXT.map((_, index) => host.read(`said-${index}`))).toEqual(AWKWARD_TEXT);
    expect(host.has('escaped')).toBe(false);
  });

  test('a command cannot end the script or change its settings', () => {
    const commands = ['exit 0', 'export INSTALL_K3S_VERSION=other; cd bin', 'cat'];
    const { calls } = scratchHost({ pool: { cloudInit: { commands } } }).run();
    expect(calls).toContain('installer agent v1.34.3+k3s1');
  });

  test.each(['exit 3', 'false\ntrue', "echo 'unclosed", '--version'])('the command %j stops the join', (command) => {
    const host = scratchHost({ pool: { cloudInit: { commands: ['touch first', command, 'touch third'] } } });
    expectNoJoin(host.run(), 'Command 2 of cloudInit.commands');
    expect([host.has('first'), host.has('third')]).toEqual([true, false]);
  });

  const pool = { cloudInit: { packages: ['open-iscsi', 'jq'] } };

  test.each(['apt-get', 'dnf', 'zypper'])('packages are installed with %s, with retries', (manager) => {
    const { status, calls } = scratchHost(
      { pool },
      { programs: { 'apt-get': null, [manager]: atFirst(2, 'exit 100') } },
    ).run();
    expect(status).toBe(0);
    expect(calls).toMatch(new RegExp(`^${manager} .*install open-iscsi jq$`, 'm'));
  });

  test('a package that cannot be installed stops the join', () => {
    expectNoJoin(scratchHost({ pool }, { programs: { 'apt-get': 'exit 100' } }).run(), 'cloudInit.packages');
  });
});

describe('k3s', () => {
  test('is downloaded again after a failure', () => {
    const { calls } = scratchHost({}, { programs: { curl: `${atFirst(2, 'exit 6')}\n${STAND_INS.curl}` } }).run();
    expect(calls.match(/^curl/gm)).toHaveLength(3);
    expect(calls).toContain(STARTED);
  });

  test('is given up on after ten tries', () => {
    const result = scratchHost({}, { files: { '/installer': 'exit 1' } }).run();
    expectNoJoin(result, 'Cannot install k3s v1.34.3+k3s1');
    expect(result.calls.match(/^curl/gm)).toHaveLength(10);
  });

  test("on an image without its SELinux policy is left to the installer's RPM", () => {
    const { calls } = scratchHost(
      {},
      { files: { '/installer': 'echo "rpm=$INSTALL_K3S_SKIP_SELINUX_RPM." >>calls' } },
    ).run();
    expect(calls).toContain('rpm=.');
    expect(calls).toContain(STARTED);
  });

  test('from a snapshot starts without a download', () => {
    const { calls } = scratchHost({}, { programs: { k3s: k3sAt('v1.34.3+k3s1'), systemctl: '', curl: null } }).run();
    expect(calls).toContain(STARTED);
  });

  test('from a snapshot gets its service from the installer if it has none', () => {
    const { calls } = scratchHost({}, { programs: { k3s: k3sAt('v1.34.3+k3s1') } }).run();
    expect(calls).toContain('skip-download=true');
  });

  test.each(['v1.33.1+k3s1', 'v1.34.3+k3s10'])('from a snapshot is replaced if it is %s', (version) => {
    const { calls } = scratchHost({}, { programs: { k3s: k3sAt(version), systemctl: '' } }).run();
    expect(calls).toContain('installer agent v1.34.3+k3s1 skip-download= ');
  });
});

const serverHost = (answer: string) =>
  scratchHost(VARIETIES['a control-plane host'], {
    programs: { curl: `case "$*" in *--cacert*) ${answer}; exit ;; esac; ${STAND_INS.curl}` },
  });

test.each([0, 2])('a server fetches its tokens from JSON indented by %i, and keeps them out of its log', (indent) => {
  const data = { 'agent-token': btoa('for-agents'), token: btoa('K10ab::server:the-key') };
  const host = serverHost(
    `echo '${JSON.stringify({ metadata: { managedFields: [{ 'f:token': {} }] }, data }, null, indent)}'`,
  );
  const { status, calls, log } = host.run();
  expect(status).toBe(0);
  expect(calls).toMatch(/installer server .*systemctl enable k3s\n/s);
  expect(calls + log).not.toContain('the-key');
  const config = parse(host.read(PATHS.k3sDropIn));
  expect([host.read(config['token-file']), host.read(config['agent-token-file'])]).toEqual([
    'K10ab::server:the-key\n',
    'for-agents\n',
  ]);
  expect(host.shell(`[ "$(/usr/bin/stat -c %a .${config['token-file']})" = 600 ]`).status).toBe(0);
});

test.each([
  ['false', 'Cannot read the server token'],
  ['echo {}', 'Cannot store the server token'],
])('a server whose fetch ends in `%s` does not start', (answer, why) => {
  expectNoJoin(serverHost(answer).run(), why);
});

describe('the first server', () => {
  const pair = { certificate: 'certificate', key: 'key' };
  const first = { ...VARIETIES['a control-plane host'], clusterInit: { serverCa: pair, clientCa: pair } };

  test('is told to join only once etcd has data, so that it never begins a second cluster', () => {
    const host = scratchHost(first, { files: { [`${SERVER_PATHS.etcdLog}/0.wal`]: '' } });
    expect(host.run().status).toBe(0);
    expect(parse(host.read(PATHS.k3sDropIn)).server).toMatch(/^https:/);
  });

  test('stays able to begin the cluster while it has none', () => {
    const host = scratchHost(first);
    expect(host.run()).toMatchObject({ status: 1, log: expect.stringContaining('has not begun') });
    expect(parse(host.read(PATHS.k3sDropIn))).not.toHaveProperty('server');
  });
});
