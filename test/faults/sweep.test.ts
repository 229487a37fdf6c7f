import { expect, test } from '../harness/index.ts';
import { leasePlane } from '../harness/suite-client.ts';
import { Results } from './results.ts';
import { SCENARIOS } from './scenarios.ts';
import { laneOn, sweep } from './sweep.ts';

const { FAULT_SCENARIOS, FAULT_REQUESTS, FAULT_KINDS, FAULT_SAMPLE, FAULT_SEED = '1' } = process.env;
const { FAULT_CLUSTERS = '4', FAULT_RESULTS, FAULT_MINUTES = 'Infinity' } = process.env;
const say = (line: string) => process.stdout.write(`${line}\n`);

test.for(FAULT_SCENARIOS?.split(',') ?? Object.keys(SCENARIOS))(
  '%s survives a fault at each of its requests',
  { timeout: 0 },
  async (name, { onTestFinished }) => {
    expect(Object.keys(SCENARIOS)).toContain(name);
    const entry = SCENARIOS[name as keyof typeof SCENARIOS];
    async function newLane() {
      if ('lane' in entry) return entry.lane;
      const { plane, release } = await leasePlane();
      onTestFinished(() => void release());
      return laneOn(plane, entry.scenario);
    }
    const lanes = await Promise.all(Array.from({ length: Number(FAULT_CLUSTERS) }, newLane));
    const results = new Results(name, FAULT_RESULTS);
    const selection = {
      requests: FAULT_REQUESTS ? new RegExp(FAULT_REQUESTS) : undefined,
      faults: FAULT_KINDS?.split(','),
      sample: FAULT_SAMPLE ? { size: Number(FAULT_SAMPLE), seed: Number(FAULT_SEED) } : undefined,
      passed: results.cases('passed'),
      deadline: Date.now() + Number(FAULT_MINUTES) * 60_000,
    };

    const { requests, all, unreached, failures } = await sweep(lanes, entry.workflow, selection, (report) => {
      results.add(report);
      say(`${report.is} ${name}: ${report.cases.join('; ')}`);
      if (report.is === 'failed') say(`${report.error}\n${report.state}`);
    });

    for (const each of unreached) say(`not reached ${name}: ${each}`);
    say(`${name}: ${requests.length} requests and ${results.summary(all)}`);
    expect(failures).toEqual([]);
    expect(results.cases('passed').size).toBeGreaterThan(0);
  },
);
