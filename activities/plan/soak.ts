import type { SoakRequest } from '../../contract/activities/converge.ts';
import { capped, isoTime } from '../../contract/text/words.ts';
import { changesOfNode } from '../../kubernetes/kube.ts';
import type { Context } from '../runtime/context.ts';
import { blocked, DONE, type Probe } from '../runtime/waiting.ts';

/** Done when it is time for the plan to judge the canaries again: at `until`, or as soon as one has changed. */
export function awaitSoak({ kube }: Context, { canaries, until }: SoakRequest): Probe<null> {
  const names = canaries.map(({ node }) => node);
  return async (deadline) => {
    const nodes = await Promise.all(names.map((name) => kube.node(name)));
    const hasChanged = nodes.some(
      (node, index) => !node?.ready.status || node.ready.since !== canaries[index]?.transition,
    );
    if (hasChanged || deadline === 'passed') return DONE;
    return blocked('NodeNotReady', `${capped(names)} has to stay ready until ${isoTime(until)}.`, {
      watch: names.map(changesOfNode),
    });
  };
}
