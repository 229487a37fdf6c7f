// Steers evicted pods away from the hosts that a rollout is about to drain, so that each pod moves once.
import { LABEL } from '../../contract/stored/labels.ts';
import { hasOutdatedTaint, withOutdatedTaint } from '../../domain/host/taints.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import type { Observation } from '../../domain/plan/types.ts';
import { untilNoConflict } from '../../http/conflict.ts';
import { NODES } from '../../kubernetes/kinds.ts';
import type { Context } from '../runtime/context.ts';

const AT_ONCE = 20;

async function setTaint({ kube }: Context, nodes: readonly Node[], wanted: 'set' | 'lifted'): Promise<void> {
  const patch = (listed: Node): Promise<void> => {
    let known: Node | undefined = listed;
    return untilNoConflict(async () => {
      const node = known ?? (await kube.node(listed.name));
      known = undefined;
      // A rebuild may have made another Node of that name.
      if (node?.uid === listed.uid)
        await kube.patch(NODES, node, { spec: { taints: withOutdatedTaint(node.taints, wanted) } });
    });
  };
  for (let start = 0; start < nodes.length; start += AT_ONCE)
    await Promise.all(nodes.slice(start, start + AT_ONCE).map(patch));
}

/** The pools in which another run is at work are left as they are. A lone host needs no taint: it gets a cordon. */
export async function syncOutdatedTaints(
  context: Context,
  { hosts, busy }: Observation,
  outdated: readonly string[],
): Promise<void> {
  const names = new Set(outdated);
  const nodes = (isOutdated: boolean): Node[] =>
    hosts.flatMap(({ name, pool, node }) =>
      node && !busy.has(pool) && names.has(name) === isOutdated && hasOutdatedTaint(node) !== isOutdated ? [node] : [],
    );
  await setTaint(context, nodes(false), 'lifted');
  if (names.size > 1) await setTaint(context, nodes(true), 'set');
}

/** For a converge that stops or pauses between two plans. Another that is at work sets them again at its next. */
export async function liftOutdatedTaints(context: Context): Promise<null> {
  const nodes = await context.kube.nodes({ [LABEL.cluster]: context.run.cluster });
  await setTaint(context, nodes.filter(hasOutdatedTaint), 'lifted');
  return null;
}
