// Every scenario of the sweep: its workflow, and either what is played on a shared control plane or a lane of its own.
import type { WorkflowType } from '../../contract/names.ts';
import type { Rig } from '../harness/index.ts';
import { scaleDown, scaleUp } from './autoscale.ts';
import { clusterLifeLane } from './cluster-life.ts';
import { controlPlaneLane } from './control-plane.ts';
import { addNode, inPlace, removal, restriction, rollout, trialHost } from './hosts.ts';
import type { Lane, Scenario } from './sweep.ts';
import { busyRoll, repair, statefulSetDeletion } from './workloads.ts';

type Entry = { workflow: WorkflowType } & ({ scenario: (rig: Rig) => Scenario } | { lane: Lane });

export const SCENARIOS = {
  'add-node': { workflow: 'add-node', scenario: addNode },
  'trial-host': { workflow: 'trial-host', scenario: trialHost },
  'roll-worker': { workflow: 'roll-worker', scenario: removal(1) },
  'hooks-and-surge': { workflow: 'roll-worker', scenario: busyRoll },
  'delete-host': { workflow: 'delete-host', scenario: removal(0) },
  'delete-statefulset': { workflow: 'delete-host', scenario: statefulSetDeletion },
  'converge-cluster': { workflow: 'converge-cluster', scenario: rollout(1) },
  repair: { workflow: 'converge-cluster', scenario: repair },
  ahead: { workflow: 'converge-cluster', scenario: rollout(3, { volumes: [], rollout: { ahead: 1 } }) },
  'scale-up': { workflow: 'autoscale-cluster', scenario: scaleUp },
  'scale-down': { workflow: 'autoscale-cluster', scenario: scaleDown },
  'reboot-host': { workflow: 'reboot-host', scenario: inPlace('reboot_server') },
  'rebuild-host': { workflow: 'rebuild-host', scenario: inPlace('rebuild_server') },
  'pause-rollout': { workflow: 'pause-rollout', scenario: restriction('resume-rollout') },
  'resume-rollout': { workflow: 'resume-rollout', scenario: restriction('pause-rollout') },
  'hold-host': { workflow: 'hold-host', scenario: restriction('release-host') },
  'release-host': { workflow: 'release-host', scenario: restriction('hold-host') },
  'roll-control-plane': { workflow: 'roll-control-plane', lane: controlPlaneLane('roll-control-plane') },
  'upgrade-cluster': { workflow: 'upgrade-cluster', lane: controlPlaneLane('upgrade-cluster') },
  'create-cluster': { workflow: 'create-cluster', lane: clusterLifeLane('create-cluster') },
  'destroy-cluster': { workflow: 'destroy-cluster', lane: clusterLifeLane('destroy-cluster') },
} satisfies Record<string, Entry>;
