// Rolls, rebuilds and upgrades of a control plane.

import { manage, NEXT_VERSION } from '../../../control-plane/scenes.ts';
import { test as onEtcd } from '../../../harness/control-plane.ts';
import { scenario } from './scenario.ts';

scenario(
  'a member is rolled, rebuilt and replaced when dead, and the cluster is upgraded in place',
  async ({ rig, record }) => {
    const [first, second, third] = await manage(rig, { k3s: { upgrade: 'in-place' } });
    await record('roll-control-plane-dry-run', 'roll-control-plane', { node: first, dryRun: true });
    await record('roll-control-plane', 'roll-control-plane', { node: first });
    await record('rebuild-host-member', 'rebuild-host', { node: second });
    rig.cloud.setPower(rig.cloud.servers.require(third).id, 'off');
    await record('roll-control-plane-refused', 'roll-control-plane', { node: second }, 'QuorumAtRisk');
    await record('roll-control-plane-dead', 'roll-control-plane', { node: third });

    const version = NEXT_VERSION;
    await record('upgrade-cluster-dry-run', 'upgrade-cluster', { version, dryRun: true });
    rig.machines.set(second, 'upgrade-fails');
    await record('upgrade-cluster-failed', 'upgrade-cluster', { version }, 'UpgradeFailed');
    rig.machines.repair();
    await record('upgrade-cluster', 'upgrade-cluster', { version });
  },
  onEtcd,
);
