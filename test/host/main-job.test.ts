// The workflows on two guests with public addresses. The first one's private interface comes late.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { CONTAINER_IMAGE, type Guest } from '../../sandbox/guests/index.ts';
import { CONTROL_PLANE_HOST, isReady } from '../../sandbox/index.ts';
import { ROOT } from '../harness/paths.ts';
import { deployment } from '../harness/workloads.ts';
import {
  bootId,
  expectSecretsHidden,
  expectVolumeMounted,
  lines,
  NOTE_MOUNT,
  sh,
  tokenOf,
  untilInGuest,
  untilOnConsole,
} from './in-guest.ts';
import {
  applySpec,
  eventually,
  execute,
  hetznerWrites,
  nodeOf,
  readyNode,
  rig,
  SECRET_FILE,
  serverAction,
  start,
  step,
  useRig,
  VOLUME,
} from './stage.ts';

const AWKWARD_TEXT = `no: 'yes' "$HOME" \`id\` \\n # é\n\t{{ v1.instance_id }}\n`;
const POOL = {
  labels: { tier: 'web' },
  k3sConfig: { 'kubelet-arg': ['max-pods=42'] },
  volumes: [{ ...VOLUME, reclaimPolicy: 'Delete' as const }],
  cloudInit: {
    packages: ['busybox-static'],
    files: [
      NOTE_MOUNT,
      { path: '/etc/awkward.txt', mode: '0640', content: AWKWARD_TEXT },
      { path: '/usr/local/bin/note', mode: '0755', content: '#!/bin/sh\necho "$*" >>/root/order\n' },
      { path: '/etc/rancher/k3s/config.yaml.d/90-mine.yaml', content: 'node-label+: [from=drop-in]\n' },
    ],
    commands: [
      `note "first: $(ls ${VOLUME.mount} | head -n 1), $(grep -o 'busybox-static is already' /var/log/cloud-init-output.log)"`,
      'note "second: $(command -v k3s || echo no k3s)"',
    ],
  },
};

useRig();
let first: Guest;
let second: Guest;

/** Waits for the Deployment's one pod to be ready on this guest, finds its process there, and asks it for its name. */
async function expectContainerOn(guest: Guest) {
  const pod = await eventually('the pod to be ready', async () => {
    const pods = await rig.kube.list('Pod', { namespace: 'default' });
    return pods.length === 1 && isReady(pods[0]) && pods[0];
  });
  expect(pod.spec!.nodeName).toBe(guest.server.name);
  const containerId = pod.status!.containerStatuses![0].containerID!.replace('containerd://', '');
  const { stdout } = await untilInGuest(guest, `cat /proc/$(pgrep -of '^busybox httpd')/cgroup`);
  expect(stdout).toContain(containerId);
  expect(await sh(guest, `curl -fsS http://${pod.status!.podIP}/name`)).toBe(pod.metadata.name);
}

async function expectShutDownAndGone(guest: Guest) {
  const { id, name } = guest.server;
  expect(await guest.console()).toContain('reboot: Power down');
  const writes = hetznerWrites().filter((write) => /^(POST|DELETE)/.test(write) && write.includes(`/servers/${id}`));
  expect(writes.slice(-2)).toEqual([`POST /servers/${id}/actions/shutdown`, `DELETE /servers/${id}`]);
  expect(rig.hetzner.cloud.servers.has(id)).toBe(false);
  expect(await rig.kube.get('Node', name)).toBeUndefined();
  expect(guest.pid).toBeUndefined();
  expect(existsSync(join(guest.dir, 'root.qcow2'))).toBe(false);
}

step('add-node brings in a guest whose private interface comes after the join script has started', async () => {
  await applySpec({ pool: POOL });
  rig.guests.withheld.add('private-interface');
  const run = await start('add-node', { pool: 'workers' });
  first = await eventually('a guest', () => rig.guests.list()[0]);
  await untilOnConsole(first, "running 'modules:final'");
  await untilInGuest(first, 'pgrep -P "$(pgrep -of fleetwright/join.sh)" -x sleep');
  expect(await lines(first, 'ls /sys/class/net')).toEqual(['eth0', 'lo']);
  expect(rig.downloads.requests).toEqual([]);

  rig.guests.withheld.clear();
  const { id, name, privateNet } = first.server;
  expect(await run.result()).toMatchObject({ node: name, serverId: id, adopted: false });
  const node = await nodeOf(first);
  expect(isReady(node)).toBe(true);
  expect(node).toMatchObject({
    metadata: { labels: { tier: 'web', from: 'drop-in' } },
    spec: { providerID: `hcloud://${id}` },
    status: {
      addresses: expect.arrayContaining([{ type: 'InternalIP', address: privateNet[0].ip }]),
      capacity: { pods: '42' },
      nodeInfo: { kubeletVersion: rig.k3sVersion, bootID: await bootId(first) },
    },
  });
});

test('k3s was downloaded, and the kubelet traded the bootstrap token, now revoked, for a certificate', async () => {
  const release = `https://github.com/k3s-io/k3s/releases/download/${rig.k3sVersion}`;
  const urls = ['https://get.k3s.io/', `${release}/sha256sum-amd64.txt`, `${release}/k3s`];
  expect(rig.downloads.requests).toEqual(urls.map((url) => ({ url, status: 200 })));
  const { id } = tokenOf(first);
  expect(await rig.kube.list('CertificateSigningRequest')).toMatchObject([
    { spec: { username: `system:bootstrap:${id}` }, status: { certificate: expect.any(String) } },
  ]);
  expect(await rig.kube.get('Secret', `kube-system/bootstrap-token-${id}`)).toBeUndefined();
});

test("cloud-init wrote our files and the user's, each with its mode", async () => {
  const modes = {
    '/var/lib/fleetwright/join.sh': '700',
    '/etc/rancher/k3s/config.yaml': '600',
    '/etc/systemd/system/k3s-agent.service.d/50-fleetwright.conf': '644',
    [SECRET_FILE.path]: '600',
    [NOTE_MOUNT.path]: '644',
    '/etc/awkward.txt': '640',
    '/usr/local/bin/note': '755',
  };
  expect(await lines(first, `stat -c '%n %a %U' ${Object.keys(modes).join(' ')}`)).toEqual(
    Object.entries(modes).map(([path, mode]) => `${path} ${mode} root`),
  );
  expect((await first.exec('cat /etc/awkward.txt')).stdout).toBe(AWKWARD_TEXT);
  expect(JSON.parse(await sh(first, 'cat /run/cloud-init/result.json')).v1.errors).toEqual([]);
  expect(await lines(first, 'grep -F "[WARNING]" /var/log/cloud-init.log || [ $? = 1 ]')).toEqual([]);
});

test("the volume, with its data, came first, then the user's packages and commands in order, then k3s", async () => {
  expect(await lines(first, 'cat /root/order')).toEqual([
    'first: ledger, busybox-static is already',
    'second: no k3s',
    expect.stringMatching(/^k3s: /),
  ]);
  await expectVolumeMounted(first, 1);
});

test('no other user can read the token or a secret file, and no log has them', () => expectSecretsHidden(first));

step('after a power cycle the late interface is up, and the kubelet is back without its token', async () => {
  const [before, pid] = [await bootId(first), first.pid];
  await sh(first, 'sync');
  await serverAction(first, 'poweroff');
  await eventually('the server to be off', () => first.server.status === 'off');
  await eventually('QEMU to end', () => !existsSync(`/proc/${pid}`));
  await serverAction(first, 'poweron');
  await readyNode(first, before);
  await expectVolumeMounted(first, 2);
  expect(await sh(first, 'grep -c ^first: /root/order')).toBe('1');
});

step('a real container runs on the guest', async () => {
  const serve = 'busybox mkdir /www; busybox hostname >/www/name; trap exit TERM; busybox httpd -f -h /www & wait';
  const containers = [{ name: 'web', image: CONTAINER_IMAGE, imagePullPolicy: 'Never', command: ['sh', '-c', serve] }];
  await rig.kube.apply(deployment({ name: 'web', replicas: 1, podSpec: { containers } }));
  await expectContainerOn(first);
});

step('roll-worker moves the container to a second guest, and shuts the first down before deleting it', async () => {
  const result = await execute('roll-worker', { node: first.server.name });
  expect(rig.guests.list()).toHaveLength(2);
  second = rig.guests.list()[1];
  expect(result).toMatchObject({ removed: first.server.name, added: second.server.name });
  await expectContainerOn(second);
  await expectVolumeMounted(second, 1);
  await expectShutDownAndGone(first);

  // The measure of a boot in docs/host-rig.md.
  const created = second.server.created.getTime();
  const ready = (await nodeOf(second))!.status!.conditions!.find(({ type }) => type === 'Ready')!;
  console.log(`From create to Ready: ${Math.round((Date.parse(ready.lastTransitionTime!) - created) / 1000)} s`);
});

step(
  'the reporter tells of the boot and of a needed reboot, and reboot-host gets the guest a new boot ID',
  async () => {
    const reporter = parse(await readFile(join(ROOT, 'deploy/kubernetes/reboot-reporter.yaml'), 'utf8'));
    const { initContainers, containers } = reporter.spec.template.spec;
    for (const container of [...initContainers, ...containers])
      Object.assign(container, {
        image: CONTAINER_IMAGE,
        imagePullPolicy: 'Never',
        env: [{ name: 'INTERVAL', value: '1' }],
      });
    await rig.kube.apply(reporter);
    // The only worker's pod has nowhere to go, so it waits for the host.
    await applySpec({ pool: { ...POOL, count: 1, reboot: { whenRequired: true }, drain: { unschedulable: 'evict' } } });
    const planned = async () => (await execute('converge-cluster', { dryRun: true })).plan;
    const bootReport = async () => {
      const [pod] = await rig.kube.list('Pod', { namespace: 'kube-system' });
      return pod?.status?.initContainerStatuses?.[0].state?.terminated?.message?.trim();
    };
    const before = await bootId(second);
    await eventually('the report of the boot', async () => (await bootReport())?.startsWith(`booted ${before} `));
    expect(await planned()).toBeNull();

    await sh(second, 'touch /run/reboot-required');
    expect(await eventually('a reboot to be planned', planned)).toMatchObject([
      { action: 'reboot', host: second.server.name },
    ]);
    const result = await execute('reboot-host', { node: second.server.name });

    expect(result.bootId).toBe(await bootId(second));
    expect(result.bootId).not.toBe(before);
    expect((await nodeOf(second))!.spec!.unschedulable).toBeUndefined();
    await expectVolumeMounted(second, 2);
    await eventually('the report of the new boot', async () =>
      (await bootReport())?.startsWith(`booted ${result.bootId} `),
    );
    await rig.kube.delete('DaemonSet', 'kube-system/fleetwright-reboot-reporter');
  },
);

test('converge-cluster finds nothing to do', async () => {
  const writes = hetznerWrites();
  const report = await execute('converge-cluster');
  expect(report).toMatchObject({ status: 'Ready', pools: { workers: { desired: 1, observed: 1, ready: 1 } } });
  // The `temporal` command prints an empty list as null.
  expect(report).toMatchObject({ plan: null, problems: null });
  expect(hetznerWrites()).toEqual(writes);
  await expectContainerOn(second);
});

test('delete-host leaves nothing behind', async () => {
  // The last worker's pod would have nowhere to go.
  await rig.kube.delete('Deployment', 'web');
  await eventually('the pod to go', async () => (await rig.kube.list('Pod')).length === 0);
  const volumeFile = rig.guests.volumes.pathOf(second.server.volumes[0]);
  expect(await execute('delete-host', { node: second.server.name })).toMatchObject({ outcome: 'deleted' });

  await expectShutDownAndGone(second);
  const { servers, volumes, primaryIps } = rig.hetzner.cloud;
  const [controlPlane, ...others] = servers.values();
  expect([controlPlane.name, ...others]).toEqual([CONTROL_PLANE_HOST]);
  expect([...primaryIps.values()]).toEqual(controlPlane.primaryIps);
  expect(volumes.size).toBe(0);
  await eventually("the volume's file to go", () => !existsSync(volumeFile));
  const names = async (kind: string) => (await rig.kube.list(kind)).map(({ metadata }) => metadata.name);
  expect(await names('Node')).toEqual([CONTROL_PLANE_HOST]);
  expect(await names('Secret')).toEqual([`${CONTROL_PLANE_HOST}.node-password.k3s`]);
  await eventually('the locks and heartbeats to go', async () =>
    (await names('Lease')).every((name) => !/fleetwright|workers/.test(name)),
  );
});
