// A cluster is created, mended and destroyed.
import { specFor } from '../../../cluster-life/scenes.ts';
import { test as onEmptyProject } from '../../../harness/empty-project.ts';
import { scenario } from './scenario.ts';

scenario(
  'a cluster is created, mended and destroyed',
  async ({ rig, record }) => {
    const spec = specFor(rig);
    await record('create-cluster-dry-run', 'create-cluster', { spec, dryRun: true });
    await record(
      'create-cluster-refused',
      'create-cluster',
      { spec: { ...spec, limits: { monthlyCost: 1 } } },
      'LimitExceeded',
    );
    await record('create-cluster', 'create-cluster', { spec });
    await record('create-cluster-whole', 'create-cluster', { spec });
    rig.cloud.loadBalancers.all()[0].publicInterface = true;
    await record('converge-configure', 'converge-cluster', {});

    rig.machines.next('not-ready');
    await rig.phase(await rig.start('add-node', { pool: 'workers' }), 'awaiting-ready');
    await record('destroy-cluster-dry-run', 'destroy-cluster', { dryRun: true });
    await record('destroy-cluster', 'destroy-cluster', { confirm: 'sandbox' });
  },
  onEmptyProject,
);
