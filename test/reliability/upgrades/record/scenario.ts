import type { WorkflowType } from '../../../../contract/names.ts';
import { deployment, expect, type Rig, type Run, test } from '../../../harness/index.ts';
import { saveHistories } from './histories.ts';
import { saveStored } from './stored.ts';

interface Scene {
  rig: Rig;
  /** Waits for a run to end in `outcome`, which is `completed` or a failure type, and saves its histories. */
  keep(name: string, run: Run, outcome?: string): Promise<void>;
  /** Starts a run, and keeps it. */
  record(name: string, type: WorkflowType, input: object, outcome?: string): Promise<void>;
}

/** A test that also saves what the worker stored during it. */
export function scenario(title: string, play: (scene: Scene) => Promise<void>, on = test) {
  on(title, async ({ rig }) => {
    const keep: Scene['keep'] = async (name, run, outcome = 'completed') => {
      if (outcome === 'completed') await run.result();
      else expect(await rig.failure(run), name).toMatchObject({ type: outcome });
      await saveHistories(rig, name, run.workflowId, run.firstExecutionRunId);
    };
    const record: Scene['record'] = async (name, type, input, outcome) =>
      keep(name, await rig.start(type, input), outcome);
    await play({ rig, keep, record });
    saveStored(rig);
  });
}

/** Puts a pod on the node that its budget will not let go. Gives the function that removes it. */
export async function blockDrain(rig: Rig, node: string) {
  await rig.deploy(deployment({ name: 'primary', on: node, budget: { minAvailable: 1 } }));
  return async () => {
    for (const kind of ['Deployment', 'PodDisruptionBudget']) await rig.kube.delete(kind, 'default/primary');
    await rig.until(async () => (await rig.pods('primary')).length === 0);
  };
}
