// `npm run test:live`: a cluster's whole life in an empty Hetzner project. It buys servers, so it asks first.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { confirm } from '../dist/cli/confirm.js';
import { contentsOf } from './project.mjs';
import { reportOf } from './report.mjs';
import { startSession } from './session.mjs';
import { destroy, STEPS, writeSpec } from './steps.mjs';

/** Hetzner bills each begun hour, and this many make a month's price. */
const BILLED_HOURS_A_MONTH = 624;
/** The run, and the hours that its replacements begin. */
const HOURS = 5;

const { values: options } = parseArgs({
  options: {
    yes: { type: 'boolean' },
    'control-plane': { type: 'string', default: '3' },
    from: { type: 'string', default: 'v1.34.3+k3s1' },
    to: { type: 'string', default: 'v1.35.4+k3s1' },
    stable: { type: 'string', default: '30s' },
  },
});

async function attempt([title, step], session) {
  console.error(`\n== ${title}`);
  const started = Date.now();
  const failure = await step(session, options).then(
    () => undefined,
    (error) => error.message,
  );
  return { title, failure, seconds: Math.round((Date.now() - started) / 1000) };
}

async function run(session) {
  await writeSpec(session, options);
  const { cost } = await session.json('create', '-f', 'cluster.yaml', '--dry-run');
  const price = cost
    ? `about ${((cost.after / BILLED_HOURS_A_MONTH) * HOURS).toFixed(2)} ${cost.currency}`
    : 'an unknown sum';
  console.error(`This buys servers, a load balancer and a volume for an hour or two, which costs ${price}.`);
  await confirm('Go on?', options);

  const results = [];
  for (const step of STEPS) {
    if (session.isInterrupted || results.some(({ failure }) => failure)) break;
    results.push(await attempt(step, session));
  }
  const skipped = STEPS.slice(results.length).map(([title]) => title);
  const ending = await attempt(['Destroy the cluster', destroy], session);
  console.log(reportOf({ results, skipped, ending, options }));
  return {
    hasPassed: skipped.length === 0 && ![...results, ending].some(({ failure }) => failure),
    isEmpty: !ending.failure,
  };
}

try {
  if (!process.env.HCLOUD_TOKEN) throw new Error('Set HCLOUD_TOKEN to a token of an empty Hetzner project.');
  const held = await contentsOf();
  if (held.length > 0) throw new Error(`The project is not empty, so nothing was done. It has: ${held.join(', ')}.`);

  const dir = await mkdtemp(join(tmpdir(), 'fleetwright-live-'));
  const session = await startSession(dir);
  const { hasPassed, isEmpty } = await run(session).finally(session.stop);
  if (!isEmpty)
    console.error('The project is not empty, and is billed. Run `fleetwright destroy --confirm live --data discard`.');
  if (hasPassed) await rm(dir, { recursive: true, force: true });
  else console.error(`The worker's log and the cluster's keys are in ${dir}.`);
  process.exitCode = hasPassed ? 0 : 1;
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
