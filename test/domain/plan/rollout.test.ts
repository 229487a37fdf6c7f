// Which step renews a host, in which order pools go, and how many hosts a batch takes.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { templateDigest, templateOf } from '../../../domain/host/drift.ts';
import { nextBatch } from '../../../domain/plan/batch.ts';
import { plan } from '../../../domain/plan/planner.ts';
import { afterBatch, newRollout } from '../../../workflows/decisions/rollout.ts';
import { host, HOUR, NOT_READY, NOW, planInput, pod, server, specWith } from '../builders.ts';

const before = specWith({ w: {} });
const stepsOf = (spec, hosts, options?) => plan(planInput(spec, hosts, options)).steps;
const ids = (steps) => steps.map(({ id }) => id);

describe('under strategy rebuild', () => {
  const rollout = { strategy: 'rebuild' };
  test.for([
    [{ cloudInit: { packages: 'jq' } }, {}, 'rebuild'],
    [{ maxAge: '1m' }, {}, 'rebuild'],
    [{ taints: 'a:NoExecute' }, {}, 'rebuild'],
    [{ serverTypes: 'cx43' }, {}, 'replace'],
    [{ locations: 'nbg1', cloudInit: { packages: 'jq' } }, {}, 'replace'],
    [{ publicNet: { ipv4: false } }, {}, 'replace'],
    [{ spread: true }, {}, 'replace'],
    [{ volumes: { size: 10, mount: '/data' } }, {}, 'replace'],
    [{}, { hetzner: { network: 'prod', sshKeys: 'new' } }, 'replace'],
  ])('%j %j leads to %s', ([pool, rest, action]) => {
    const [step] = stepsOf(specWith({ w: { ...pool, rollout } }, rest), [host(before, 'a')]);
    expect([step.action, /a rebuild/.test(step.reason)]).toEqual([action, action === 'replace']);
  });

  test('a server that does not say which SSH keys it has is replaced for its bootstrap settings', () => {
    const old = host(before, 'a');
    delete old.server.value.labels['fleetwright/digest-ssh-keys'];
    expect(ids(stepsOf(specWith({ w: { rollout, cloudInit: { packages: 'jq' } } }), [old]))).toEqual(['replace:a']);
  });

  test('age counts from the last rebuild', () => {
    const rebuilt = host(before, 'a');
    rebuilt.server.value.labels['fleetwright/rebuilt'] = `${NOW - 1000}`;
    expect(stepsOf(specWith({ w: { rollout, maxAge: '1m' } }), [rebuilt])).toEqual([]);
  });
});

describe('reboots', () => {
  const reporting = (...terminationMessages) => ({
    observation: { reporters: new Map([['a', [pod('r', { terminationMessages })]]]) },
  });
  const rebooted = (at) => ({ node: { annotations: { 'fleetwright/rebooted-at': new Date(at).toISOString() } } });
  test.for([
    ['a report of this boot', { whenRequired: true }, {}, reporting('reboot-required first\n'), ['reboot:a']],
    ['a report of an earlier boot', { whenRequired: true }, {}, reporting('reboot-required earlier'), []],
    ['a report that the spec ignores', {}, {}, reporting('reboot-required first'), []],
    ['a host that asks again at once', { whenRequired: true }, rebooted(NOW), reporting('reboot-required first'), []],
    ['uptime since the create', { maxUptime: '30m' }, {}, {}, ['reboot:a']],
    ['uptime since our reboot', { maxUptime: '30m' }, rebooted(NOW - 60_000), {}, []],
    ['uptime as reported', { maxUptime: '30m' }, {}, reporting(`booted first ${NOW / 1000 - 60}`), []],
  ])('%s', ([, reboot, options, input, expected]) => {
    expect(ids(stepsOf(specWith({ w: { reboot } }), [host(before, 'a', options)], input))).toEqual(expected);
  });

  test('a pin that moved by itself does not turn a reboot into a replacement', () => {
    const state = { pins: { x86: { id: 2, approved: false } } };
    expect(stepsOf(specWith({ w: { reboot: { maxUptime: '1m' } } }), [host(before, 'a')], { state })).toMatchObject([
      { id: 'reboot:a' },
    ]);
  });

  test('a host that is down is not rebooted, and is reported', () => {
    const { steps, problems } = plan(
      planInput(specWith({ w: { reboot: { maxUptime: '1m' } } }), [host(before, 'a', { node: NOT_READY })]),
    );
    expect([steps[0].held?.type, problems[0].type]).toEqual(['ClusterUnhealthy', 'NodeNotReady']);
  });

  test('hosts share a batch only if the pods of all of them fit on the rest', () => {
    const spec = specWith({ w: { count: 3, reboot: { maxUptime: '1m' }, rollout: { concurrency: 3 } } });
    const removal = (ahead) => ({
      refusal: ahead.length > 1 ? { type: 'DrainBlocked', message: 'full' } : undefined,
      warnings: [],
    });
    const loads = new Map(['a', 'b', 'c'].map((name) => [name, { pods: 1, blockers: [], removal }]));
    const input = planInput(
      spec,
      [...loads.keys()].map((name) => host(spec, name)),
      { observation: { loads } },
    );
    input.run.proven = [plan(input).steps[0].canary];
    expect(ids(nextBatch(plan(input), input).hosts)).toEqual(['reboot:a', 'reboot:b']);
  });
});

describe('a soak', () => {
  const spec = specWith({ w: { count: 2, serverTypes: 'cx43', rollout: { soak: '10m' } } });
  const template = templateDigest(templateOf(spec, spec.pools.w, { x86: 1 }));
  const readySince = (since, status = true) => ({ ready: { status, since, message: '' } });
  test.for([
    ['goes on', 5, {}, 'Deferred'],
    ['has passed', 11, {}, undefined],
    ['waits for a heartbeat', 11, { heartbeat: false }, 'ClusterUnhealthy'],
    ['fails on a break that no look saw', 11, readySince(NOW - 300_000), 'ApprovalRequired'],
    ['is not spoilt by a break after its end', 30, readySince(NOW - 60_000), undefined],
  ])('%s', ([, minutes, node, held]) => {
    const canary = {
      serverId: server('a').id,
      soak: { host: 'new', since: NOW - minutes * 60_000, transition: NOW - HOUR },
    };
    const hosts = [host(spec, 'new', { replaces: 'a', node }), host(before, 'b')];
    const [step] = stepsOf(spec, hosts, { state: { rollout: { template, canary } } });
    expect([step.id, step.held?.type]).toEqual(['replace:b', held]);
  });
});

test('whatever order children end in, a rollout keeps every limit and does each host once', () => {
  const pool = fc.record({
    count: fc.integer({ min: 1, max: 7 }),
    concurrency: fc.integer({ min: 1, max: 3 }),
    ahead: fc.nat(4),
  });
  const limit = fc.option(fc.integer({ min: 1, max: 3 }), { nil: undefined });
  const property = fc.property(
    pool,
    pool,
    limit,
    fc.boolean(),
    fc.infiniteStream(fc.nat()),
    (p, q, concurrency, isOrdered, picks) => {
      const settings = { p, q };
      const pools = (serverTypes) =>
        Object.fromEntries(
          Object.entries(settings).map(([name, { count, ...rollout }]) => [name, { count, serverTypes, rollout }]),
        );
      const [old, spec] = [
        specWith(pools('cx33')),
        specWith(pools('cx43'), { rollout: { concurrency, order: isOrdered ? ['q'] : [] } }),
      ];
      let hosts = Object.entries(settings).flatMap(([pool, { count }]) =>
        Array.from({ length: count }, (_, index) => host(old, `${pool}${index}`, { pool })),
      );
      let rollout = newRollout({ approve: false }, NOW);
      const running = [];

      for (;;) {
        const locks = running.flatMap(({ step }) =>
          [step.host, `new-${step.host}`].map((host) => ({
            host,
            pool: step.pool,
            journal: { stage: 'running' },
            lockedBy: 'this run',
            isInFlight: true,
          })),
        );
        const inFlight = running.map(({ step, part }) => ({ ...step, part }));
        const input = planInput(spec, hosts, { observation: { locks }, run: { ...rollout.facts, inFlight } });
        const batch = nextBatch(plan(input), input);
        running.push(
          ...batch.hosts.map((step) => ({ step })),
          ...batch.ahead.map((step) => ({ step, part: 'provision' })),
        );
        if (running.length === 0) break;

        const disrupted = running.filter(({ part }) => !part);
        expect(disrupted.length).toBeLessThanOrEqual(concurrency ?? Infinity);
        for (const [name, limits] of Object.entries(settings)) {
          const begun = running.filter(({ step }) => step.pool === name);
          const servers = new Set([
            ...hosts.filter(({ pool }) => pool === name).map((each) => each.name),
            ...begun.map(({ step }) => `new-${step.host}`),
          ]);
          const hasCanary = rollout.facts.proven.some((canary) => canary.startsWith(`${name}:`));
          expect(begun.filter(({ part }) => !part).length).toBeLessThanOrEqual(limits.concurrency);
          expect(servers.size - limits.count).toBeLessThanOrEqual(hasCanary ? limits.concurrency + limits.ahead : 1);
        }
        if (isOrdered && running.some(({ step }) => step.pool === 'p'))
          expect(hosts.filter(({ name }) => name.startsWith('q'))).toEqual([]);

        const [job] = running.splice(picks.next().value % running.length, 1);
        const { host: name, pool } = job.step;
        const bought = host(spec, `new-${name}`, { pool, replaces: name });
        if (job.part) bought.server.value.labels['fleetwright/ahead'] = 'true';
        hosts = [...hosts.filter((each) => each.name !== bought.name && (job.part || each.name !== name)), bought];
        rollout = afterBatch(rollout, [job]);
      }
      expect(new Set(ids(rollout.taken.steps)).size).toBe(p.count + q.count);
      expect(rollout.taken.steps.map(({ state }) => state)).toEqual(Array(p.count + q.count).fill('done'));
    },
  );
  fc.assert(property, { seed: 15, numRuns: 60 });
});
