// Reboots, rebuilds, freezes, holds, and a rollout that soaks and boots ahead.
import { convergeFleet } from '../../../harness/scenes.ts';
import { scenario } from './scenario.ts';

scenario('a reboot, a rebuild, a freeze and a hold, each with its dry run', async ({ rig, record, keep }) => {
  const [{ name: node }] = await convergeFleet(rig, { timeouts: { ready: '8s' } });
  for (const type of [
    'reboot-host',
    'rebuild-host',
    'hold-host',
    'release-host',
    'pause-rollout',
    'resume-rollout',
  ] as const) {
    const input = type.endsWith('-host') ? { node } : {};
    await record(`${type}-dry-run`, type, { ...input, dryRun: true });
    await record(type, type, input);
  }

  rig.machines.set(node, 'never-join');
  const run = await rig.start('reboot-host', { node });
  await rig.phase(run, 'awaiting-resume');
  rig.machines.repair();
  await run.executeUpdate('resume');
  await keep('reboot-host-resumed', run);
  await record('converge-restart', 'converge-cluster', { restart: { pool: 'workers', by: 'rebuild' } });
});

scenario('a rollout soaks and boots ahead, and its undo is cancelled', async ({ rig, record, keep }) => {
  await convergeFleet(rig, { pool: { count: 3 } });
  const spec = rig.spec({ pool: { count: 3, serverTypes: 'cpx32', rollout: { ahead: 1, soak: '1s' } } });
  await record('converge-ahead', 'converge-cluster', { spec });

  rig.machines.next('not-ready');
  const run = await rig.start('converge-cluster', { undo: {} });
  // During a wait. After an activity that ends despite the cancellation, replay sees a call that no history has.
  const { children } = await rig.phase(run, 'converging');
  await rig.phase(rig.client.workflow.getHandle(children[0]), ({ blocker }) => blocker?.includes('NotReady'));
  await run.cancel();
  await keep('converge-undo-cancelled', run, 'CancelledFailure');
});
