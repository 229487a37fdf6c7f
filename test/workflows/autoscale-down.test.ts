import { isDeepStrictEqual } from 'node:util';
import { allRunning, asking, autoscalerRun, autoscalerWhen, decided, mayGo, scaledTo } from '../harness/autoscaling.ts';
import {
  deployment,
  EVICT,
  expect,
  expectOnly,
  fleet,
  isInService,
  localClaim,
  names,
  places,
  pod,
  test,
} from '../harness/index.ts';

const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
const autoscale = { min: 1, max: 6, idle: '1s' };

test('it removes what is unneeded, keeps what is annotated or has data, and waits for a freeze', async ({ rig }) => {
  const [busy, light, annotated, withData, bare] = await fleet(rig, { pool: { count: 5 } });
  await rig.deploy(
    deployment({ name: 'busy', on: busy.name, podSpec: asking('2500m') }),
    deployment({ name: 'light', on: light.name, podSpec: asking('500m'), budget: { maxUnavailable: 1 } }),
    deployment({ name: 'job', on: annotated.name, annotations: { 'karpenter.sh/do-not-disrupt': 'true' } }),
    localClaim({ name: 'data', node: withData.name }),
    pod({ name: 'bare', on: bare.name, annotations: { [SAFE_TO_EVICT]: 'true' } }),
  );
  await rig.run('pause-rollout', {});
  await rig.converge(rig.spec({ pool: { count: undefined, autoscale } }));

  const { decisions } = await decided(rig, 'unneeded', /not removed now.*paused/);
  expect(Object.fromEntries(decisions.map(({ names: hosts, reason }) => [hosts.join(), reason]))).toEqual({
    [[light.name, bare.name].sort().join()]: expect.stringContaining('not removed now'),
    [busy.name]: 'Kept, as its pods request half of it or more.',
    [annotated.name]: expect.stringMatching(/pod default.job-.* is annotated karpenter.sh.do-not-disrupt/),
    [withData.name]: expect.stringMatching(/has the data of .*data/),
  });

  mayGo(rig, light, bare);
  await rig.run('resume-rollout', {});
  await scaledTo(rig, { workers: 3 });
  await allRunning(rig, 'light', 1);
  await rig.until(() => expectOnly(rig, [busy.name, annotated.name, withData.name]).then(() => true));
  expect(await rig.converge()).toMatchObject({ status: 'Ready', plan: [], pools: { workers: { desired: 3 } } });
});

test('a pod that turns up pending calls off a removal that has not evicted, and gets that host', async ({ rig }) => {
  const [busy, light] = await fleet(rig, { pool: { count: 2 } });
  await rig.deploy(
    deployment({ name: 'busy', on: busy.name, podSpec: asking('3') }),
    deployment({ name: 'light', on: light.name, podSpec: asking('500m') }),
  );
  const before = await places(rig, 'light');
  const gates = [{ before: ['evict'], available: { kind: 'Deployment', namespace: 'default', name: 'missing' } }];
  mayGo(rig, light);
  await rig.converge(rig.spec({ pool: { count: 2, autoscale, gates } }));
  await rig.until(async () => !(await isInService(rig, light.name)));

  await rig.kube.apply(deployment({ name: 'late', podSpec: asking('3') }));

  await allRunning(rig, 'late', 1);
  const { actions } = await scaledTo(rig, { workers: 2 });
  expect(actions).toMatchObject([
    {
      action: 'remove',
      failure: {
        type: 'Aborted',
        message: expect.stringMatching(/stays, as pod default.late-.* has turned up pending/),
      },
    },
  ]);
  expect(await places(rig, 'light')).toEqual(before);
  expect(rig.proxy.log.filter(({ path }) => EVICT.path.test(path))).toEqual([]);
  expect(await isInService(rig, light.name)).toBe(true);
  expect(names(rig)).toHaveLength(2);
});

test('a lower max removes hosts without waiting for idle, and a cancelled autoscaler leaves no lock', async ({
  rig,
}) => {
  await fleet(rig, { pool: { count: 2 } });
  await rig.converge(rig.spec({ pool: { count: 2, autoscale: { max: 4, idle: '1h' } } }));
  await autoscalerWhen(rig, ({ decisions }) => decisions.some(({ is }) => is === 'unneeded'));

  expect(await rig.converge(rig.spec({ pool: { count: 2, autoscale: { max: 0, idle: '1h' } } }))).toMatchObject({
    status: 'Ready',
    pools: { workers: { desired: 0 } },
  });

  await scaledTo(rig, { workers: 0 });
  await autoscalerRun(rig).cancel();
  await expect(autoscalerRun(rig).result()).rejects.toMatchObject({ cause: { name: 'CancelledFailure' } });
  await expectOnly(rig, []);
});

test.for([
  { by: 'a converge', before: { count: 1 }, after: { count: 2 } },
  { by: 'the autoscaler', before: { autoscale }, after: { autoscale: { ...autoscale, min: 2 } } },
])('a removal by $by is called off when a spec wants the host again', async ({ before, after }, { rig }) => {
  const hosts = await fleet(rig, { pool: { count: 2 } });
  const gates = [{ before: ['evict'], available: { kind: 'Deployment', namespace: 'default', name: 'opener' } }];
  const specWith = (pool) => rig.spec({ pool: { count: 2, gates, ...pool } });
  const inService = () => Promise.all(hosts.map(({ name }) => isInService(rig, name)));
  mayGo(rig, ...hosts);
  const runs = [rig.converge(specWith(before))];
  await rig.until(async () => (await inService()).includes(false));

  const spec = specWith(after);
  runs.push(rig.converge(spec));
  const ended = Promise.allSettled(runs);
  await rig.until(async () => isDeepStrictEqual((await rig.record()).spec.pools, spec.pools));
  await rig.kube.apply(deployment({ name: 'opener' }));

  await ended;
  await rig.until(async () => !(await inService()).includes(false));
  expect(await rig.converge()).toMatchObject({ status: 'Ready', pools: { workers: { desired: 2, ready: 2 } } });
  expect(names(rig).sort()).toEqual(hosts.map(({ name }) => name).sort());
});
