// An autoscaler that falls back, scales up and down, and is cancelled.
import { asking, autoscalerRun, decided, mayGo, scaledTo } from '../../../harness/autoscaling.ts';
import { pod } from '../../../harness/workloads.ts';
import { scenario } from './scenario.ts';

scenario('an autoscaler is started by a spec, adds a host and removes it', async ({ rig, record, keep }) => {
  rig.cloud.setStock('cx23', 'fsn1', false, true);
  const spec = rig.spec({ pool: { count: 0, autoscale: { max: 2, idle: '2s' }, serverTypes: ['cx23', 'cx33'] } });
  await record('converge-starts-autoscaler', 'converge-cluster', { spec });
  await rig.deploy(pod({ name: 'web', podSpec: asking('1') }));
  await scaledTo(rig, { workers: 1 });
  await decided(rig, 'no-scale-down', /controller/);
  await record('autoscale-dry-run', 'autoscale-cluster', { dryRun: true });

  mayGo(rig, ...rig.servers());
  await rig.kube.delete('Pod', 'web');
  await scaledTo(rig, { workers: 0 });
  await autoscalerRun(rig).cancel();
  const { runId } = await autoscalerRun(rig).describe();
  await keep('autoscale-cancelled', { ...autoscalerRun(rig), firstExecutionRunId: runId }, 'CancelledFailure');
});
