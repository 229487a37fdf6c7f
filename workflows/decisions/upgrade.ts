// What upgrade-cluster makes of a converge's report, and of the kubelets' versions.
import type { HostVersions } from '../../contract/activities/control-plane.ts';
import { whyNotConverged } from '../../contract/report.ts';
import type { ConvergeReport } from '../../contract/results.ts';
import { capped, counted } from '../../contract/text/words.ts';

/** A plan lists the control plane first, and then the pools in `rollout.order`. */
export function upgradeOrder({ plan, omitted, controlPlane }: ConvergeReport, hosts: HostVersions): string[] {
  const steps = plan.map(({ action, host, pool, reason }) => `${action} ${host ?? `a host in ${pool}`}, as ${reason}`);
  const changesMembers = hosts.some(({ host, isBehind }) => isBehind && controlPlane.includes(host));
  return [
    ...(changesMembers ? ['take an etcd snapshot'] : []),
    ...steps,
    ...(omitted > 0 ? [`take ${counted(omitted, 'more step')}`] : []),
  ];
}

export function whyUnfinished(version: string, report: ConvergeReport, hosts: HostVersions): string | undefined {
  const left = hosts.filter(({ isBehind }) => isBehind).map(({ host }) => host);
  const state =
    left.length > 0
      ? `${hosts.length - left.length} of ${counted(hosts.length, 'host')} run k3s ${version}, and ${capped(left, 3)} not.`
      : `Every kubelet reports k3s ${version}.`;
  if (report.status === 'NotConverged') return `${state} ${whyNotConverged(report)}`;
  const waits = new Set(report.plan.flatMap(({ state, held }) => (state === 'planned' && held ? [held.message] : [])));
  return left.length > 0 ? [state, ...[...waits].slice(0, 3)].join(' ') : undefined;
}

export function upgradedHosts(before: HostVersions, after: HostVersions): string[] {
  const done = new Set(before.filter(({ isBehind }) => !isBehind).map(({ host }) => host));
  return after.map(({ host }) => host).filter((host) => !done.has(host));
}
