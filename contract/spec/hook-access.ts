// A hook may not borrow the worker's credentials. deploy/kubernetes/hook-policy.yaml refuses the same Jobs, but only
// when a host is already cordoned.
import { isControlPlanePool } from './control-plane.ts';
import type { Hook } from './disruption.ts';
import { describeFault, type SpecFault } from './fault.ts';
import type { Spec } from './spec.ts';

/** The name of the worker's namespace, service account and Secret. */
const WORKER = 'fleetwright';

function hooksIn({ controlPlane, pools, statefulSets }: Spec): { path: (string | number)[]; hook: Hook }[] {
  const lists = [
    ...Object.entries(controlPlane?.hooks ?? {}).map(([stage, hooks]) => ({
      path: ['controlPlane', 'hooks', stage],
      hooks,
    })),
    ...Object.entries(pools)
      .filter(([, pool]) => !isControlPlanePool(pool))
      .flatMap(([name, pool]) =>
        Object.entries(pool.hooks).map(([stage, hooks]) => ({ path: ['pools', name, 'hooks', stage], hooks })),
      ),
    ...statefulSets.map(({ preDelete }, index) => ({ path: ['statefulSets', index, 'preDelete'], hooks: preDelete })),
  ];
  return lists.flatMap(({ path, hooks }) => hooks.map((hook, index) => ({ path: [...path, index], hook })));
}

export function hookFaults(spec: Spec): SpecFault[] {
  return hooksIn(spec)
    .filter(({ hook }) => hook.namespace === WORKER)
    .flatMap(({ path, hook }) =>
      [
        hook.serviceAccount === WORKER && {
          path: [...path, 'serviceAccount'],
          message: "a hook may not use the worker's service account. Name one of its own in serviceAccount.",
        },
        hook.envFromSecrets.includes(WORKER) && {
          path: [...path, 'envFromSecrets'],
          message: "a hook may not read the worker's Secret. Name one of its own in envFromSecrets.",
        },
      ].filter((fault) => fault !== false),
    );
}

export function describeHookFaults(spec: Spec): string[] {
  return hookFaults(spec).map(describeFault);
}
