import type { EtcdCluster, Listed } from '../etcd/cluster.ts';
import { WorkQueue } from '../kube/work-queue.ts';
import type { Timing } from '../machines/machine.ts';

/**
 * What k3s does on etcd's leader at each tick: promotes the learner, or drops it once it has stalled. `report` then gets
 * the list from before, so a promotion shows on the Node one tick later. Without a leader nothing happens.
 */
export function manageLearners(
  etcd: EtcdCluster,
  timing: Timing,
  signal: AbortSignal,
  report?: (listed: Listed[]) => Promise<void>,
): void {
  let progress = { id: '', index: 0, at: 0 };

  async function promoteOrDrop(learner: Listed): Promise<void> {
    try {
      return await etcd.promote(learner);
    } catch {
      // It has not caught up.
    }
    const index = Number((await learner.member.status())?.raftAppliedIndex ?? 0);
    if (progress.id !== learner.ID || progress.index < index) progress = { id: learner.ID, index, at: Date.now() };
    if (Date.now() - progress.at > timing.learnerStallMs) await etcd.remove(learner);
  }

  new WorkQueue<void>(signal, async () => {
    const began = Date.now();
    const leader = await etcd.leader();
    if (leader !== undefined) {
      const listed = await etcd.list(leader);
      for (const learner of listed.filter(({ isLearner }) => isLearner)) await promoteOrDrop(learner);
      await report?.(listed);
    }
    return Math.max(0, began + timing.tickMs - Date.now());
  }).add();
}
