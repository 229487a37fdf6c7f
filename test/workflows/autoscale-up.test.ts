import {
  allRunning,
  asking,
  AUTOSCALER,
  autoscalerRun,
  autoscalerWhen,
  decided,
  scaledTo,
} from '../harness/autoscaling.ts';
import {
  CREATE,
  daemonSet,
  deployment,
  expect,
  expectOnly,
  hetznerClaim,
  names,
  pod,
  type Rig,
  test,
} from '../harness/index.ts';

const bought = (rig: Rig) =>
  rig
    .servers()
    .map(({ serverType, location }) => `${serverType.name} ${location}`)
    .sort();
const creates = (rig: Rig) =>
  rig.proxy.log.filter(({ api, method, path }) => api === 'hetzner' && method === 'POST' && path === '/servers');

async function eventsOf(rig: Rig, name: string) {
  const events = await rig.kube.list('Event', { namespace: 'default', fieldSelector: `involvedObject.name=${name}` });
  return events
    .filter(({ source }) => source?.component === 'fleetwright')
    .map(({ reason, message }) => `${reason}: ${message}`);
}

test('from zero it buys the cheapest hosts that fit, tells the other pods why not, and is then silent', async ({
  rig,
}) => {
  const pool = { count: undefined, autoscale: { max: 5, idle: '1h' }, locations: ['fsn1', 'nbg1'] };
  const spec = rig.spec({
    pools: {
      x86: { ...pool, serverTypes: ['cx43', 'cx33', 'cx23'] },
      arm: { ...pool, serverTypes: ['cax11'], taints: ['arm=true:NoSchedule'] },
    },
  });
  await rig.deploy(
    hetznerClaim({ name: 'data', volume: rig.cloud.addVolume({ name: 'data', location: 'nbg1' }) }),
    daemonSet({ name: 'agent', podSpec: asking('500m') }),
  );
  const onArm = { nodeSelector: { 'kubernetes.io/arch': 'arm64' }, tolerations: [{ key: 'arm', operator: 'Exists' }] };
  await rig.kube.apply(
    // Without the DaemonSet, it would fit a cx23.
    pod({ name: 'db', claims: ['data'], podSpec: asking('1800m') }),
    pod({ name: 'on-arm', podSpec: asking('1', onArm) }),
    pod({ name: 'huge', podSpec: asking('9') }),
    pod({ name: 'no-claim', claims: ['missing'] }),
  );
  await rig.until(async () => (await rig.kube.list('Pod')).every(({ status }) => status?.conditions?.length));
  await rig.converge(spec);

  await allRunning(rig, 'db', 1);
  await allRunning(rig, 'on-arm', 1);
  await scaledTo(rig, { x86: 1, arm: 1 });
  expect(bought(rig)).toEqual(['cax11 fsn1', 'cx33 nbg1']);
  expect(await eventsOf(rig, 'db')).toContainEqual(expect.stringMatching(/^TriggeredScaleUp: Pool x86 gets a cx33/));
  await rig.until(async () => (await eventsOf(rig, 'huge')).length > 0);
  expect(await eventsOf(rig, 'huge')).toEqual([
    'NotTriggerScaleUp: No new host would help: in pool arm it would have the taint arm:NoSchedule; in pool x86 it would have too little cpu.',
  ]);
  expect(await eventsOf(rig, 'no-claim')).toEqual([
    expect.stringContaining('needs the claim default/missing, which does not exist'),
  ]);

  // Neither the file nor a converge sets the counts back, and a second autoscaler is refused.
  expect(await rig.converge(spec, { overwrite: false })).toMatchObject({
    status: 'Ready',
    plan: [],
    pools: { x86: { desired: 1 } },
  });
  expect(await rig.failure('autoscale-cluster', {})).toMatchObject({
    type: 'AlreadyExists',
    message: expect.stringContaining(AUTOSCALER),
  });
  await expectOnly(rig, names(rig));

  // The pods that nothing helps are still pending, and a new one of them wakes the watch.
  await decided(rig, 'no-scale-down', /half/);
  const scans = () => rig.proxy.log.filter(({ path }) => path.endsWith('/storageclasses')).length;
  const requests = () => rig.proxy.log.filter(({ api }) => api === 'hetzner').length;
  const wake = async (name: string) => {
    const before = scans();
    await rig.kube.apply(pod({ name, podSpec: asking('9') }));
    await rig.until(async () => scans() > before && (await eventsOf(rig, name)).length > 0);
  };
  await wake('huge-2');
  const before = requests();
  await wake('huge-3');
  expect(requests()).toBe(before);
});

test('it falls back from a type that is sold out, counts hosts on their way, and stops at max', async ({ rig }) => {
  rig.cloud.setStock('cx23', 'fsn1', false, true);
  await rig.converge(
    rig.spec({
      pool: { count: 0, autoscale: { max: 2, idle: '1h' }, serverTypes: ['cx23', 'cpx22'] },
      timeouts: { stable: '3s' },
    }),
  );
  await rig.run('pause-rollout', {});

  await rig.kube.apply(pod({ name: 'first', podSpec: asking('1200m') }));
  await rig.until(() => rig.servers().length === 1);
  await rig.kube.apply(
    pod({ name: 'beside', podSpec: asking('500m') }),
    deployment({ name: 'web', replicas: 2, podSpec: asking('1600m') }),
  );

  await allRunning(rig, 'web', 1);
  await allRunning(rig, 'beside', 1);
  await scaledTo(rig, { workers: 2 });
  const { actions } = await decided(rig, 'no-scale-up', /would help. But the pool is at its autoscale.max of 2/);
  expect(bought(rig)).toEqual(['cpx22 fsn1', 'cpx22 fsn1']);
  expect(creates(rig)).toHaveLength(3);
  expect(actions.map(({ failure }) => failure?.type)).toEqual([undefined, undefined, 'NoCapacity']);
  expect(await rig.failure('add-node', { pool: 'workers' })).toMatchObject({
    type: 'LimitExceeded',
    message: expect.stringContaining('autoscale.max is 2'),
  });
});

test('a host that does not help is bought once, even after it has gone and the autoscaler was restarted', async ({
  rig,
}) => {
  const k3sConfig = { 'kubelet-arg': ['system-reserved=cpu=500m'] };
  await rig.converge(
    rig.spec({ pool: { count: 0, autoscale: { max: 3, idle: '1s' }, serverTypes: ['cx23', 'cx33'], k3sConfig } }),
  );
  rig.runController(async () => rig.servers().forEach((server) => rig.observer.mayGoUnreplaced(server)));
  await rig.kube.apply(pod({ name: 'nearly', podSpec: asking('1800m') }));

  await decided(rig, 'no-scale-up', /was bought for such a pod, which stayed pending/);
  await autoscalerWhen(rig, ({ actions }) =>
    actions.some(({ action, state }) => action === 'remove' && state === 'done'),
  );
  await autoscalerRun(rig).terminate();
  expect((await rig.converge(undefined, { dryRun: true })).warnings).toContainEqual(
    expect.stringMatching(/^No autoscaler runs/),
  );
  expect(await rig.run('autoscale-cluster', { dryRun: true })).toMatchObject({
    wouldDo: [],
    warnings: [expect.stringContaining('stayed pending')],
  });
  expect(creates(rig)).toHaveLength(1);

  // What the first host showed of its type is remembered.
  await rig.converge(undefined, { approve: true });
  expect(await rig.run('autoscale-cluster', { dryRun: true })).toMatchObject({
    wouldDo: ['add a cx33 in fsn1 to pool workers, as pod default/nearly found no node'],
  });
  await expectOnly(rig, []);
});

test('it scales nothing while a list cannot be read, and then keeps within limits', async ({ rig }) => {
  await rig.converge(
    rig.spec({ pool: { count: 0, autoscale: { max: 5 }, serverTypes: ['cx23'] }, limits: { monthlyCost: 9.5 } }),
  );
  const restore = await rig.revoke('list', 'poddisruptionbudgets');
  await rig.kube.apply(deployment({ name: 'web', replicas: 3, podSpec: asking('1500m') }));

  await autoscalerWhen(rig, ({ problem }) => problem?.type === 'AccessDenied');
  expect(rig.proxy.log.filter((each) => each.api === CREATE.api && each.method !== 'GET')).toEqual([]);
  await restore();

  await allRunning(rig, 'web', 2);
  await scaledTo(rig, { workers: 2 });
  await decided(rig, 'no-scale-up', /would pass limits.monthlyCost, which is 9.5/);
  expect(creates(rig)).toHaveLength(2);
});
