// Whether fleetwright can take a running control plane over. `init` and `adopt` share this, so that they agree.
import { own } from '../../contract/collections.ts';
import { Failure } from '../../contract/failures.ts';
import { CONTROL_PLANE } from '../../contract/names.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { capped } from '../../contract/text/words.ts';
import { controlPlaneNodes, ETCD_ROLE } from '../control-plane/members.ts';
import { datastoreFault } from '../control-plane/server-flags.ts';
import type { Identity } from '../host/hosts.ts';
import type { Network } from '../objects/cloud.ts';
import type { Node } from '../objects/kubernetes.ts';
import { type Candidates, labelledPool, whyNotAdoptable } from './candidates.ts';
import type { Discovery } from './discovery.ts';
import { nodeArgsOf, valuesOf } from './node-args.ts';

const PARTS = ['etcd', 'apiserver', 'controller-manager', 'scheduler'];

function runsOnlySomeParts(node: Node): boolean {
  const args = nodeArgsOf(node);
  const roles = [ETCD_ROLE, 'node-role.kubernetes.io/control-plane'];
  return (
    PARTS.some((part) => valuesOf(args, `disable-${part}`).at(-1) === 'true') ||
    !roles.every((role) => role in node.labels)
  );
}

function rolesFault(nodes: readonly Node[]): string | undefined {
  const partial = nodes.filter(runsOnlySomeParts).map(({ name }) => name);
  return partial.length > 0
    ? `The servers have split roles: only a part of the control plane runs on ${capped(partial.sort())}. fleetwright makes only servers that run all of it, etcd included. Leave controlPlane out.`
    : undefined;
}

function hostsFault(
  { controlPlane }: Candidates,
  nodes: readonly Node[],
  identity: Identity,
  network: Network,
): string {
  const refused = controlPlane.flatMap((host) => {
    const reason = whyNotAdoptable(host, identity, network, 'control-plane');
    return reason === undefined ? [] : `Control-plane host ${host.node.name} cannot be adopted: ${reason}.`;
  });
  // A converge replaces a member of ours that has lost its server.
  const serverless = nodes
    .filter((node) => node.labels[LABEL.pool] !== CONTROL_PLANE && !controlPlane.some((host) => host.node === node))
    .map(
      ({ name }) =>
        `Control-plane host ${name} has no server in this project. If that is gone for good, delete its Node.`,
    );
  return [...refused, ...serverless].join(' ');
}

function nameFault({ workers }: Candidates, { record }: Discovery): string | undefined {
  const isTaken =
    workers.some((host) => labelledPool(host) === CONTROL_PLANE) ||
    own({ ...record?.retired, ...record?.spec.pools }, CONTROL_PLANE) !== undefined;
  return isTaken
    ? `A pool of workers is called ${CONTROL_PLANE}, and controlPlane takes that name. Rename the pool first, with renamedFrom, and apply that.`
    : undefined;
}

/** Throws unless every member could be adopted, and replaced later. */
export function assertControlPlaneAdoptable(
  seen: Discovery,
  candidates: Candidates,
  identity: Identity,
  network: Network,
): void {
  const nodes = controlPlaneNodes(seen.nodes);
  const fault =
    nodes.length === 0
      ? 'No Node is a control-plane host, as with servers that run with `disable-agent`. Leave controlPlane out.'
      : (datastoreFault(nodes) ??
        rolesFault(nodes) ??
        nameFault(candidates, seen) ??
        hostsFault(candidates, nodes, identity, network));
  if (fault) throw new Failure('InvalidInput', fault);
}
