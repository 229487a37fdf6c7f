// The sweep's scenarios on an empty project. Each run has a new cluster.
import { expect } from 'vitest';
import { claim, expectWhole, SERVICE, specFor } from '../cluster-life/scenes.ts';
import { type EmptyProjectRig, withEmptyProject } from '../harness/empty-project.ts';
import { timeouts } from './pool.ts';
import type { Outcome } from './round.ts';
import type { Lane } from './sweep.ts';

const DESTROY = { confirm: 'sandbox', data: 'discard' } as const;

function creation(rig: EmptyProjectRig) {
  const input = { spec: specFor(rig, { timeouts }) };
  return {
    arrange: async () => input,
    async expectSound({ end }: Outcome) {
      if (end === 'terminated') await rig.run('create-cluster', input);
      await expectWhole(rig);
      await rig.run('destroy-cluster', DESTROY);
      rig.clusterInits.length = 0;
      expect([rig.project(), ...rig.observer.take(), ...rig.proxy.errors]).toEqual([{}]);
    },
  };
}

function destruction(rig: EmptyProjectRig) {
  return {
    async arrange() {
      await rig.run('create-cluster', { spec: specFor(rig, { timeouts }) });
      await rig.cluster().kube.apply(SERVICE);
      await rig.cluster().deploy(claim('scratch'));
      await rig.until(() => rig.project().loadBalancers.length === 2);
      return DESTROY;
    },
    async expectSound({ end }: Outcome) {
      if (end === 'terminated') await rig.run('destroy-cluster', DESTROY);
      expect([rig.project(), ...rig.observer.take(), ...rig.proxy.errors]).toEqual([{}]);
    },
  };
}

export function clusterLifeLane(workflow: 'create-cluster' | 'destroy-cluster'): Lane {
  const scenarioOn = workflow === 'create-cluster' ? creation : destruction;
  return (use, onEnd) =>
    withEmptyProject({ limits: { requestsPerHour: Infinity } }, (rig) => use(rig, scenarioOn(rig)), onEnd);
}
