// What is said and checked before an upgrade of k3s begins, and what proves it afterwards.
import type { HostVersions } from '../../contract/activities/control-plane.ts';
import type { Problem } from '../../contract/failures.ts';
import { present } from '../../contract/lookup.ts';
import { CONTROL_PLANE } from '../../contract/names.ts';
import { ANNOTATION } from '../../contract/stored/annotations.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { compareVersions } from '../../domain/bootstrap/k3s-version.ts';
import { controlPlaneNodes } from '../../domain/control-plane/members.ts';
import { isMinorUpgrade, removedApiWarnings, runsVersion, serverVersions } from '../../domain/control-plane/upgrade.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { isControlPlaneBehind } from '../../domain/plan/control-plane.ts';
import { isDestructive, type Plan } from '../../domain/plan/types.ts';
import { lookUp } from '../../http/api-error.ts';
import type { ObservedCluster } from '../observe/cluster.ts';
import { openCluster } from '../observe/identity.ts';
import type { Context } from '../runtime/context.ts';
import type { Planned } from './summary.ts';

async function apiWarnings({ kube }: Context, version: string): Promise<string[]> {
  const metrics = await lookUp(kube.metrics());
  if (metrics.is !== 'unknown') return removedApiWarnings(present(metrics) ?? '', version);
  return [
    `Nothing is known of APIs in use that ${version} removes, as the API server's metrics could not be read. ${metrics.problem.message}`,
  ];
}

export async function upgradeWarnings(
  context: Context,
  { cluster }: ObservedCluster,
  { plan, input }: Planned,
): Promise<string[]> {
  const { spec, nodes } = cluster;
  const [oldest] = serverVersions(nodes);
  if (oldest === undefined || !isControlPlaneBehind(input)) return [];
  const losesDisks = plan.steps.some((step) => step.pool === CONTROL_PLANE && isDestructive(step));
  const toS3 = String(spec.controlPlane?.k3sConfig['etcd-s3']) === 'true';
  return [
    ...(isMinorUpgrade(oldest, spec.k3s.version) ? await apiWarnings(context, spec.k3s.version) : []),
    ...(losesDisks && !toS3
      ? [
          'etcd snapshots do not go to S3, so the disk with the one from before the upgrade is kept as an image, which Hetzner bills.',
        ]
      : []),
  ];
}

/** An upgrade that could not get through the control plane is not stored, or a schedule would begin it at some later time. */
export function upgradeRefusal({ steps }: Plan): Problem | undefined {
  const holds = steps.flatMap(({ pool, held }) => (pool === CONTROL_PLANE && held ? [held] : []));
  const [problem] = holds.flatMap(({ type, ...hold }) =>
    type === 'Deferred' || type === 'Locked' || type === 'ApprovalRequired' ? [] : [{ ...hold, type }],
  );
  return problem && { ...problem, message: `${problem.message} The version was not stored.` };
}

export async function observeVersions(context: Context, { version }: { version: string }): Promise<HostVersions> {
  const { spec, nodes, identity } = await openCluster(context);
  const isOurMember = (node: Node): boolean =>
    node.labels[LABEL.cluster] === identity.cluster && ANNOTATION.member in node.annotations;
  const servers = controlPlaneNodes(nodes);
  return nodes
    .filter((node) => (servers.includes(node) ? spec.controlPlane !== undefined : isOurMember(node)))
    .map(({ name, kubeletVersion }) => ({
      host: name,
      version: kubeletVersion,
      isBehind: !runsVersion({ kubeletVersion }, version),
    }))
    .sort((a, b) => compareVersions(a.version, b.version) ?? 0);
}
