// Records how a converge's steps went, and releases their locks.
import type { BatchEnd } from '../../contract/activities/converge.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { recordFailure } from '../../domain/plan/back-off.ts';
import { withProgress } from '../../domain/plan/rollout-state.ts';
import { specOf, withState } from '../../domain/pool/record.ts';
import { changeRecord } from '../../state/store.ts';
import { isInFlight, release } from '../locks/locks.ts';
import type { Context } from '../runtime/context.ts';

function withOutcomes(
  stored: ClusterRecord,
  { setbacks, progress }: BatchEnd,
  batch: string,
  now: number,
): ClusterRecord {
  let record = stored;
  for (const [name, pool] of Object.entries(specOf(stored).pools)) {
    for (const failure of setbacks.filter(({ step }) => step.pool === name))
      record = withState(record, name, (state) => recordFailure(failure, pool, state, now));
    const work = progress?.pools.find((each) => each.pool === name);
    if (work) record = withState(record, name, (state) => withProgress(state, batch, work));
  }
  return record;
}

export async function endBatch(context: Context, end: BatchEnd): Promise<null> {
  const { setbacks, inFlight = [], progress } = end;
  const [batch, now] = [`${context.run.holder.firstRunId}/${progress?.round}`, Date.now()];
  if (setbacks.length > 0 || progress?.pools.length)
    await changeRecord(context.store, (record) => withOutcomes(record, end, batch, now));
  await release(context, (lock) => !isInFlight(lock, inFlight));
  return null;
}
