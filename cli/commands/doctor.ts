import { connect, type Fleetwright } from '../../client/index.ts';
import { CONTROL_PLANE } from '../../contract/names.ts';
import { didYouMean } from '../../contract/text/near-match.ts';
import { specOf } from '../../domain/pool/record.ts';
import { examineCredentials } from '../doctor/credentials.ts';
import { failed, type Finding, hasFailed, ok, skipped } from '../doctor/finding.ts';
import { checkLimits } from '../doctor/limits.ts';
import { checkSpec, checkWorker, runTrial, type Subject } from '../doctor/runs.ts';
import { checkSchedules } from '../doctor/schedules.ts';
import { EXIT, usageError } from '../errors.ts';
import { type JsonOption, paint, show, type Style } from '../output.ts';
import { readSpecFile } from '../spec-file.ts';

export interface DoctorOptions extends JsonOption {
  file?: string;
  cluster?: string;
  trial?: boolean;
  pool?: string;
}

const STYLES: Record<Finding['status'], Style> = { ok: 'green', skipped: 'dim', warning: 'yellow', failed: 'red' };

function linesOf(finding: Finding): string[] {
  const head = `${paint(STYLES[finding.status], finding.status.padEnd(8))}${finding.check.padEnd(12)}`;
  const fix = 'fix' in finding ? finding.fix : [];
  return [head + finding.message, ...fix.map((line, index) => `${(index === 0 ? 'Fix: ' : '').padStart(25)}${line}`)];
}

async function reachTemporal(): Promise<{ client?: Fleetwright; findings: Finding[] }> {
  try {
    const client = await connect();
    const answer = ok('temporal', `Temporal answers, and has namespace ${client.temporal.options.namespace}.`);
    return { client, findings: [answer, await checkWorker(client)] };
  } catch (error) {
    const fix = 'Set TEMPORAL_ADDRESS to what the worker uses. `fleetwright worker` prints it.';
    return { findings: [failed('temporal', error, fix), skipped('worker', 'This needs Temporal.')] };
  }
}

/** `pools` is undefined if the spec could not be read from here. */
function trialPool(given: string | undefined, pools: string[] | undefined): string {
  const pool = given ?? (pools?.length === 1 ? pools[0] : undefined);
  if (pool === CONTROL_PLANE && !pools?.includes(pool))
    throw usageError('A trial host is always a worker, as a server would join etcd. Name a pool of workers.');
  if (pools?.length === 0) throw usageError('A trial host is a worker, and the spec has no pool.');
  if (pool === undefined) throw usageError(`Choose the pool of the trial host with --pool: ${pools?.join(', ')}.`);
  if (pools && !pools.includes(pool)) throw usageError(`The spec has no pool ${pool}.${didYouMean(pool, pools)}`);
  return pool;
}

export async function run(options: DoctorOptions): Promise<number> {
  if (options.pool !== undefined && !options.trial) throw usageError('--pool goes with --trial.');
  const file = options.file === undefined ? undefined : await readSpecFile(options.file);
  if (file && (options.cluster ?? file.spec.name) !== file.spec.name) {
    throw usageError(`The file is for cluster ${file.spec.name}, not ${options.cluster}.`);
  }
  const named = file?.spec.name ?? options.cluster ?? (process.env.FLEETWRIGHT_CLUSTER || undefined);

  const [{ client, findings }, local] = await Promise.all([reachTemporal(), examineCredentials(named, file?.spec)]);
  try {
    const hasWorker = client !== undefined && !hasFailed(findings);
    const stored = typeof local.record === 'string' ? undefined : local.record;
    const cluster = named ?? stored?.cluster;
    const subject: Subject | undefined =
      cluster !== undefined && (file || local.record !== 'none') ? { cluster, spec: file?.written } : undefined;
    findings.push(...local.findings);
    if (client) findings.push(...(await checkSchedules(client, cluster)));
    if (hasWorker && subject) findings.push(...(await checkSpec(client, subject)));
    else
      findings.push(skipped('spec', subject ? 'This needs a worker.' : 'There is no spec to check. Give one with -f.'));
    const spec = file?.spec ?? (stored && specOf(stored));
    if (spec) findings.push(checkLimits(spec));

    if (options.trial) {
      const pools = (file?.spec ?? stored?.spec)?.pools;
      if (!hasWorker || hasFailed(findings))
        findings.push(skipped('trial', 'No server is bought while a check fails.'));
      else if (!subject) findings.push(failed('trial', 'A trial needs a spec.', 'Give one with -f.'));
      else findings.push(...(await runTrial(client, subject, trialPool(options.pool, pools && Object.keys(pools)))));
    }
  } finally {
    await client?.close();
  }
  const healthy = !hasFailed(findings);
  show(options, { healthy, findings }, (report) => report.findings.flatMap(linesOf));
  return healthy ? EXIT.success : EXIT.failure;
}
