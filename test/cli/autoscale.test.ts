import { allRunning, asking, AUTOSCALER, decided, scaledTo } from '../harness/autoscaling.ts';
import { CLUSTER, deployment, expect, fleet, pod, test } from '../harness/index.ts';

test('the autoscaler is stopped, rehearsed, started and watched, and doctor finds its rival', async ({ rig }) => {
  const ok = async (...args: string[]) => {
    const { code, stdout, stderr } = await rig.cli([...args, '--cluster', CLUSTER]);
    expect(code, stderr).toBe(0);
    return stdout + stderr;
  };
  const [first] = await fleet(rig);
  await rig.converge(rig.spec({ pool: { count: undefined, autoscale: { min: 1, max: 3 } } }));

  expect(await ok('autoscale', 'stop')).toMatch(/has stopped. The pools keep their counts/);
  expect(await ok('status')).toMatch(/No autoscaler runs, so pool workers neither grows nor shrinks/);
  await rig.kube.apply(
    deployment({ name: 'web', replicas: 2, podSpec: asking('3') }),
    pod({ name: 'huge', podSpec: asking('9') }),
  );
  await rig.until(
    async () =>
      (await rig.kube.list('Pod')).filter(({ status }) =>
        status?.conditions?.some(({ reason }) => reason === 'Unschedulable'),
      ).length === 2,
  );
  expect(await ok('autoscale', 'start', '--dry-run')).toMatch(
    /1\. add a cx33 in fsn1 to pool workers, as pod default.web-\S+ found no node/,
  );
  expect(rig.servers()).toHaveLength(1);

  expect(await ok('autoscale', 'start')).toMatch(/has started/);
  expect(JSON.parse(await ok('autoscale', 'start', '--json'))).toEqual({ id: AUTOSCALER, outcome: 'already-running' });
  await allRunning(rig, 'web', 2);
  await scaledTo(rig, { workers: 2 });
  await decided(rig, 'no-scale-up', /too little cpu/);
  expect(await ok('autoscale', 'status')).toMatch(
    /workers +2 +1 +3\n[^]*no-scale-up +Pod default.huge: No new host would help[^]*add \S+, as pod .* Done\./,
  );

  first.labels['hcloud/node-group'] = 'workers';
  await rig.deploy(
    pod({ name: 'rival', podSpec: { containers: [{ name: 'main', image: 'example/cluster-autoscaler:v1' }] } }),
  );
  const { stdout } = await rig.cli(['doctor']);
  expect(stdout).toMatch(new RegExp(`warning autoscaler +cluster-autoscaler manages ${first.name} too`));
  expect(stdout).toMatch(/warning autoscaler +cluster-autoscaler runs as default.rival/);
});
