// Every export here can be started as a workflow type, so there are no others. The default gets all other types.
import { addNode } from './add-node.ts';
import { autoscaleCluster } from './autoscale-cluster.ts';
import { convergeCluster } from './converge-cluster.ts';
import { convergeHost } from './converge-host.ts';
import { createCluster } from './create-cluster.ts';
import { deleteHost } from './delete-host.ts';
import { destroyCluster } from './destroy-cluster.ts';
import { hostLink } from './host-link.ts';
import { rebootHost, rebuildHost } from './in-place.ts';
import { currentOrLegacy } from './legacy/version.ts';
import * as legacy from './legacy/workflows.ts';
import { holdHost, pauseRollout, releaseHost, resumeRollout } from './restrictions.ts';
import { rollControlPlane, rollWorker } from './roll.ts';
import { trialHost } from './trial-host.ts';
import { unknownType } from './unknown-type.ts';
import { upgradeCluster } from './upgrade-cluster.ts';

const add = currentOrLegacy(addNode, legacy.addNode);
const roll = currentOrLegacy(rollWorker, legacy.rollWorker);
const remove = currentOrLegacy(deleteHost, legacy.deleteHost);
const converge = currentOrLegacy(convergeCluster, legacy.convergeCluster);
const convergeChild = currentOrLegacy(convergeHost, legacy.convergeHost);
const trial = currentOrLegacy(trialHost, legacy.trialHost);

export {
  add as 'add-node',
  autoscaleCluster as 'autoscale-cluster',
  converge as 'converge-cluster',
  convergeChild as 'converge-host',
  createCluster as 'create-cluster',
  unknownType as default,
  destroyCluster as 'destroy-cluster',
  holdHost as 'hold-host',
  hostLink as 'host-link',
  pauseRollout as 'pause-rollout',
  rebootHost as 'reboot-host',
  rebuildHost as 'rebuild-host',
  releaseHost as 'release-host',
  resumeRollout as 'resume-rollout',
  remove as 'delete-host',
  roll as 'roll-worker',
  rollControlPlane as 'roll-control-plane',
  trial as 'trial-host',
  upgradeCluster as 'upgrade-cluster',
};
