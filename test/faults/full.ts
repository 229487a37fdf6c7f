import type { WorkflowType } from '../../contract/names.ts';
import { expect, test } from '../harness/index.ts';
import { leasePlane } from '../harness/suite-client.ts';
import type { Workflow } from './scenarios.ts';
import { type Lane, laneOn, sweep } from './sweep.ts';

const { FAULT_REQUESTS, FAULT_KINDS, FAULT_SAMPLE, FAULT_SEED = '1', FAULT_CLUSTERS = '3' } = process.env;
const say = (line: string) => process.stdout.write(`${line}\n`);

/** A file for each workflow, so that they run side by side. */
export function sweepOf(workflow: WorkflowType, ownLane?: Lane) {
  test(`${workflow} survives a fault at each of its requests`, { timeout: 0 }, async () => {
    const selection = {
      requests: FAULT_REQUESTS ? new RegExp(FAULT_REQUESTS) : undefined,
      faults: FAULT_KINDS?.split(','),
      sample: FAULT_SAMPLE ? { size: Number(FAULT_SAMPLE), seed: Number(FAULT_SEED) } : undefined,
    };
    const newLane = async () => ownLane ?? laneOn((await leasePlane()).plane, workflow as Workflow);
    const lanes = await Promise.all(Array.from({ length: Number(FAULT_CLUSTERS) }, newLane));
    const { requests, cases, runs, unreached, failures } = await sweep(lanes, workflow, selection, say);
    for (const name of unreached) say(`not reached ${workflow}: ${name}`);
    const reached = cases - unreached.length;
    say(`${workflow}: ${requests} requests, ${reached} of ${cases} cases in ${runs} runs, ${failures.length} failed`);
    expect(failures).toEqual([]);
    expect(reached).toBeGreaterThan(0);
  });
}
