// Records every request of a workflow, then runs it until each has met each fault. See docs/contributing.md.
import { createHash } from 'node:crypto';
import type { WorkflowType } from '../../contract/names.ts';
import { type Rig, withRig } from '../harness/index.ts';
import type { Plane } from '../harness/suite.ts';
import { FAULTS, playRound } from './round.ts';
import { Scenario, type Workflow } from './scenarios.ts';
import { Workers } from './workers.ts';

/** Cases of one group can share a run. */
const GROUPS = ['in-process', 'sigkill', 'terminated'] as const;
type Group = (typeof GROUPS)[number];
/** How often a wait looks depends on timing, so a request may not come up again. This many runs try for it. */
const MOST_BARREN_RUNS = 3;

export interface Selection {
  /** By name, such as `runPreflight #2: hetzner GET /servers/ID #1`. */
  requests?: RegExp;
  faults?: readonly string[];
  sample?: { size: number; seed: number };
}

const caseName = (fault: string, request: string) => `${fault} at ${request}`;

function groupOf(name: string): Group {
  if (name.startsWith('terminated')) return 'terminated';
  return /^killed .*: hetzner (POST|PUT|DELETE)/.test(name) ? 'sigkill' : 'in-process';
}

function select(recorded: string[], { requests = /./, faults = FAULTS, sample }: Selection) {
  const all = recorded.filter((name) => requests.test(name)).flatMap((name) => faults.map((f) => caseName(f, name)));
  if (!sample) return all;
  // By hash, so that one poll more or less in the recording does not change the sample.
  const rank = (name: string) => createHash('sha256').update(`${sample.seed} ${name}`).digest().readUInt32BE();
  return all.toSorted((a, b) => rank(a) - rank(b)).slice(0, sample.size);
}

/** Gives `use` a new cluster, and the scenario to play on it. `onEnd` gets the cluster's last state in words. */
export type Lane = (
  use: (rig: Rig, scenario: Pick<Scenario, 'arrange' | 'expectSound'>) => Promise<void>,
  onEnd: (state: string) => void,
) => Promise<void>;

export function laneOn(plane: Plane, workflow: Workflow): Lane {
  return (use, onEnd) => withRig(plane, (rig) => use(rig, new Scenario(rig, workflow)), onEnd);
}

/** The lanes share the work. */
export async function sweep(
  lanes: Lane[],
  workflow: WorkflowType,
  selection: Selection,
  log: (line: string) => void = () => {},
) {
  const outcome = { requests: 0, cases: 0, runs: 0, unreached: [] as string[], failures: [] as string[] };
  const barrenRuns = new Map<Group, number>();
  let pending: Promise<Set<string>> | undefined;

  async function work(rig: Rig, scenario: Pick<Scenario, 'arrange' | 'expectSound'>, hits: string[]) {
    const workers = new Workers(rig);
    async function play(group: Group, choose: (request: string) => string | undefined) {
      const input = await scenario.arrange();
      await (group === 'sigkill' ? workers.freshProcess() : workers.freshInProcess());
      for (const lines of [hits, rig.proxy.log, rig.workerLog]) lines.length = 0;
      await scenario.expectSound(await playRound(rig, workers, { workflow, input }, choose));
    }
    async function record() {
      const recorded: string[] = [];
      await play('in-process', (name) => void recorded.push(name));
      const selected = select(recorded, selection);
      Object.assign(outcome, { requests: recorded.length, cases: selected.length });
      return new Set(selected);
    }

    await workers.freshInProcess();
    const left = await (pending ??= record());
    for (const group of GROUPS) {
      const hasWork = () => [...left].some((name) => groupOf(name) === group);
      while (hasWork() && (barrenRuns.get(group) ?? 0) < MOST_BARREN_RUNS) {
        await play(group, (name) => {
          const take = (each: string) => groupOf(each) === group && left.delete(each);
          const fault = FAULTS.find((each) => take(caseName(each, name)));
          if (fault) hits.push(caseName(fault, name));
          return fault;
        });
        outcome.runs += 1;
        barrenRuns.set(group, hits.length > 0 ? 0 : (barrenRuns.get(group) ?? 0) + 1);
        log(`ok ${workflow}, ${left.size} left: ${hits.join('; ')}`);
      }
    }
  }

  /** A failure ends its cluster, and the work goes on in a new one. */
  async function workIn(lane: Lane): Promise<void> {
    const hits: string[] = [];
    let state = '';
    try {
      await lane(
        (rig, scenario) => work(rig, scenario, hits),
        (described) => (state = described),
      );
    } catch (error) {
      // With no fault to blame, another try would end in the same way.
      if (hits.length === 0) throw error;
      outcome.failures.push(`${workflow} with ${hits.join('; ')}: ${error.message} ${error.cause?.message ?? ''}`);
      const { expected, actual } = error;
      log(`FAILED ${outcome.failures.at(-1)}\n${JSON.stringify({ expected, actual })}\n${state}`);
      return workIn(lane);
    }
  }

  await Promise.all(lanes.map(workIn));
  return { ...outcome, unreached: [...(await pending!)] };
}
