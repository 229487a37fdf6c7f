// The implementation of each activity in contract/activities/index.ts. Where a name differs, histories hold the left one.
import type { Steps, Waits } from '../contract/activities/index.ts';
import type { RegisteredAttributes } from '../contract/names.ts';
import { acceptActivity } from './accept.ts';
import { planScaling, rehearseScaling } from './autoscale/plan.ts';
import { checkAutoscaler, startAutoscaler } from './autoscale/runs.ts';
import { awaitScaling } from './autoscale/watch.ts';
import { configure } from './cluster/configure.ts';
import { destroy, markForDestruction, planDestruction } from './cluster/destroy.ts';
import { startFirstServer } from './cluster/first-server.ts';
import { awaitAddOns, awaitApi, finishCreation, releaseLostLocks } from './cluster/initialize.ts';
import { planCreation } from './cluster/plan-creation.ts';
import { createInfrastructure, makeCredentials } from './cluster/prepare.ts';
import { stopRuns } from './cluster/stop-runs.ts';
import { COMPENSATIONS } from './compensate/compensations.ts';
import { observeInterruptedHost } from './compensate/observe.ts';
import { leaveEtcd } from './control-plane/leave-etcd.ts';
import { enterLoadBalancer } from './control-plane/load-balancer.ts';
import { awaitQuorumToJoin } from './control-plane/quorum.ts';
import { keepSnapshots, snapshotBeforeUpgrade } from './control-plane/snapshots.ts';
import { withdrawCount } from './count.ts';
import { runHooks } from './hooks.ts';
import { observeOperation } from './in-place/observe.ts';
import { awaitReboot, rebootServer } from './in-place/reboot.ts';
import { deleteOldNode, rebuildServer } from './in-place/rebuild.ts';
import { returnToService } from './in-place/return-to-service.ts';
import { awaitUpgrade, startUpgrade } from './in-place/upgrade.ts';
import { sweep, updateHost } from './inline-steps.ts';
import { createServer, preflight, tidyHost } from './legacy.ts';
import { acquireLocks, lockPool } from './locks/acquire.ts';
import { releaseLocks } from './locks/locks.ts';
import { storePause } from './locks/pause.ts';
import { checkInService } from './observe/in-service.ts';
import { locateHost, locatePool } from './observe/locate.ts';
import { awaitPools, planBatch } from './plan/batches.ts';
import { dryRun } from './plan/dry-run.ts';
import { endBatch } from './plan/end-batch.ts';
import { liftOutdatedTaints } from './plan/outdated-taints.ts';
import { propose } from './plan/proposal.ts';
import { awaitSoak } from './plan/soak.ts';
import { claimTrial } from './plan/trial.ts';
import { observeVersions } from './plan/upgrade.ts';
import { adoptServer, recordServer } from './provision/adopt.ts';
import { awaitBoot } from './provision/boot.ts';
import { orderServer } from './provision/create.ts';
import { diagnoseHost, markUnusable, nameSuccessor } from './provision/give-up.ts';
import { observeHost } from './provision/observe.ts';
import { admit, awaitReady } from './provision/ready.ts';
import { storeFreeze, storeHold } from './restrictions.ts';
import { checkCordon, cordon, fence } from './retire/cordon.ts';
import { deleteServer } from './retire/delete-server.ts';
import { drain } from './retire/drain.ts';
import { awaitDisruptionAllowed, awaitGates } from './retire/gates.ts';
import { deleteLeftovers } from './retire/leftovers.ts';
import { leaveLoadBalancers } from './retire/load-balancers.ts';
import { runPreflight } from './retire/preflight.ts';
import { awaitServing } from './retire/replacement.ts';
import { shutDown } from './retire/shut-down.ts';
import { type Step, stepActivity } from './runtime/activity.ts';
import type { Clusters } from './runtime/context.ts';
import { type Wait, waitActivity } from './runtime/waiting.ts';
import {
  deleteStatefulSet,
  examineStatefulSet,
  lockStatefulSet,
  markClaims,
  reclaim,
  runStatefulSetHooks,
} from './statefulset.ts';

const steps: { [Name in keyof Steps]: Step<Steps[Name]['args'], Steps[Name]['result']> } = {
  locatePool,
  locateHost,
  rehearse: dryRun,
  claimTrial,
  releaseLocks,
  propose,
  planBatch,
  endBatch,
  liftOutdatedTaints,
  storePause,
  checkInService,
  updateHost,
  sweep,
  startAutoscaler,
  checkAutoscaler,
  rehearseScaling,
  planScaling,
  observeHost,
  orderServer,
  adoptServer,
  discardServer: recordServer,
  diagnoseHost,
  markUnusable,
  nameSuccessor,
  admit,
  withdrawCount,
  runPreflight,
  cordon,
  checkCordon,
  observeOperation,
  rebootServer,
  startUpgrade,
  observeVersions,
  planCreation,
  makeCredentials,
  finishCreation,
  planDestruction,
  stopRuns,
  markForDestruction,
  storeFreeze,
  storeHold,
  examineStatefulSet,
  markClaims,
  deleteStatefulSet,
  createServer,
  preflight,
};

const waits: { [Name in keyof Waits]: Wait<Waits[Name]['args'], Waits[Name]['result']> } = {
  takeTurn: acquireLocks,
  lockPool,
  awaitPools,
  awaitScaling,
  awaitSoak,
  awaitHolds: awaitDisruptionAllowed,
  awaitBoot,
  awaitReady,
  awaitGates,
  awaitServing,
  runHooks,
  fence,
  drain,
  leaveLoadBalancers,
  shutDown,
  deleteServer,
  clearUp: deleteLeftovers,
  awaitReboot,
  deleteOldNode,
  rebuildServer,
  awaitUpgrade,
  returnToService,
  awaitQuorumToJoin,
  enterLoadBalancer,
  leaveEtcd,
  snapshotBeforeUpgrade,
  keepSnapshots,
  observeInterruptedHost,
  ...COMPENSATIONS,
  configure,
  createInfrastructure,
  startFirstServer,
  awaitApi,
  releaseLostLocks,
  awaitAddOns,
  destroy,
  lockStatefulSet,
  runStatefulSetHooks,
  reclaim,
  tidyHost,
};

export function createActivities(clusters: Clusters, attributes: () => Promise<RegisteredAttributes>): object {
  return {
    accept: acceptActivity(clusters, attributes),
    ...Object.fromEntries(
      Object.entries<Step<never, unknown>>(steps).map(([name, step]) => [name, stepActivity(clusters, step)]),
    ),
    ...Object.fromEntries(
      Object.entries<Wait<never, unknown>>(waits).map(([name, wait]) => [name, waitActivity(clusters, wait)]),
    ),
  };
}
