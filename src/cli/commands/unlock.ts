import { listLocks } from '../../adapters/kubernetes/locks.ts';
import { isUnfinished } from '../../model/stored.ts';
import { capped, counted } from '../../model/words.ts';
import { openAccess } from '../access.ts';
import { confirm } from '../confirm.ts';
import { CommandError, EXIT } from '../errors.ts';
import { clean, say, show, warn, type JsonOption } from '../output.ts';
import { withClient } from '../session.ts';
import { free, isStale, judge, type Judged, type RunState } from '../stale-locks.ts';
import { table } from '../table.ts';

export interface UnlockOptions extends JsonOption {
  yes?: boolean;
}

const STATES: Record<RunState, string> = { open: 'open', closed: 'closed', foreign: 'of another Temporal' };

function rowOf(judged: Judged): string[] {
  const { lock, holder, staleWaiters } = judged;
  const actions = [
    isStale(judged) ? 'free' : 'leave',
    isUnfinished(lock.state.journal) && holder !== 'open' && 'keep its journal for the next converge',
    staleWaiters.length > 0 && `drop ${counted(staleWaiters.length, 'waiter')}`,
  ];
  const run = [lock.state.holder?.workflowId ?? '-', holder ? STATES[holder] : '-'];
  return [lock.kind, lock.state.subject, ...run, actions.filter(Boolean).join(', ')].map(clean);
}

export function run(options: UnlockOptions): Promise<number> {
  const { kube } = openAccess();
  return withClient(async ({ temporal }) => {
    const locks = await Promise.all((await listLocks(kube)).map((lock) => judge(temporal, lock)));
    if (locks.length > 0) say(table(['KIND', 'SUBJECT', 'HOLDER', 'RUN', 'ACTION'], locks.map(rowOf)));
    const todo = locks.filter((each) => isStale(each) || each.staleWaiters.length > 0);
    if (todo.some(({ holder }) => holder === 'foreign')) {
      warn([
        'A run of another Temporal cannot be asked. Free its locks only if that Temporal, or its worker, is gone.',
      ]);
    }
    if (todo.length > 0) await confirm(`Change ${counted(todo.length, 'lock')}?`, options);

    const rows = await Promise.all(
      locks.map(async (each) => ({
        kind: each.lock.kind,
        subject: each.lock.state.subject,
        holder: each.lock.state.holder?.workflowId ?? null,
        run: each.holder ?? null,
        outcome: todo.includes(each) ? await free(kube, each) : 'left',
      })),
    );
    const subjects = (wanted: string): string[] =>
      rows.filter(({ outcome }) => outcome === wanted).map(({ subject }) => subject);
    if (subjects('renewed').length > 0) {
      const message = `The holder of ${capped(subjects('renewed'))} is still writing, so that lock stays. Stop its worker first.`;
      throw new CommandError('Locked', message, { facts: { locks: rows } });
    }
    const [freed, dequeued] = [subjects('freed').length, subjects('dequeued').length];
    const queues = dequeued > 0 ? `, and cleared ${counted(dequeued, 'queue')}` : '';
    show(options, { locks: rows }, () =>
      todo.length > 0 ? `Freed ${counted(freed, 'lock')}${queues}.` : 'There is nothing to unlock.',
    );
    return EXIT.success;
  });
}
