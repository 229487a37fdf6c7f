// What a plan and a dry run say: purchases, cost, warnings, gates and hooks.
import { describe, expect, it } from 'vitest';
import { orderLines, wouldDo } from '../../../activities/plan/would-do.ts';
import type { Host } from '../../../domain/host/hosts.ts';
import type { Node } from '../../../domain/objects/kubernetes.ts';
import { spendingOf } from '../../../domain/plan/cost.ts';
import { plan } from '../../../domain/plan/planner.ts';
import { controlPlaneWarnings, proposalWarnings } from '../../../domain/plan/warnings.ts';
import { candidatesFor } from '../../../domain/pool/placement.ts';
import { unsoldLocations } from '../../../domain/pool/server-types.ts';
import { host, node, NOT_READY, NOW, planInput, poolWith, specWith } from '../builders.ts';
import { priceList, withoutStock } from '../price-list.ts';

const stored = specWith({ w: { count: 2 } });
const hosts = ['a', 'b'].map((name) => host(stored, name));
const CONTROL_PLANE = { labels: { 'node-role.kubernetes.io/control-plane': 'true' } };

describe('spending, from two cx33 in fsn1', () => {
  function spending(pools: Record<string, object>, list = priceList) {
    const input = planInput(specWith(pools), hosts);
    const { buys, cost } = spendingOf(plan(input).steps, input, list);
    return [buys.map(({ count, type, location }) => `${count} ${type} ${location}`), cost?.after];
  }

  it.each([
    [{ count: 2 }, [], 14],
    [{ count: 1 }, [], 7],
    [{ count: 4, locations: ['fsn1', 'nbg1'] }, ['2 cx33 nbg1'], 28],
    [{ count: 2, serverTypes: 'cx23' }, ['2 cx23 fsn1'], 9],
    [{ count: 2, locations: 'ash' }, [], 14],
    [{ count: 2, serverTypes: 'cx22' }, [], 14],
    [{ count: 2, locations: ['ash', 'nbg1'] }, ['2 cx33 nbg1'], 14],
  ])('%j buys %j', (pool, buys, after) => {
    expect(spending({ w: pool })).toEqual([buys, after]);
  });

  it('a pool that moves to where nothing is sold saves nothing', () => {
    expect(spending({ w: { count: 0 }, x: { count: 2, locations: 'ash' } })).toEqual([[], 14]);
  });

  it('a type that is out of stock gives way to the next', () => {
    const pool = { count: 3, serverTypes: ['cx33', 'cx43'] };
    expect(spending({ w: pool }, withoutStock('cx33'))).toEqual([['1 cx43 fsn1'], 26.5]);
  });

  it('purchases are listed without a price list too', () => {
    expect(spending({ w: { count: 3 } }, { ...priceList, prices: undefined })).toEqual([['1 cx33 fsn1'], undefined]);
  });

  it('a location that sells none of the types is named', () => {
    expect(unsoldLocations(poolWith({ locations: ['ash', 'nbg1'] }), priceList.types, NOW)).toEqual([
      'Hetzner does not sell cx33 in ash, so no host goes there.',
    ]);
  });
});

describe('warnings about a given spec', () => {
  function warnings(pool: object, rest: object, fields: string[], running: Host[] = hosts, nodes: Node[] = []) {
    const input = planInput(specWith({ w: { count: 2, ...pool } }, rest), running);
    return proposalWarnings(plan(input).steps, input, { changes: fields.map((field) => ({ field })), nodes });
  }
  const k3s = (version: string) => ({ k3s: { ...stored.k3s, version } });

  it.each([
    [{}, {}, [], []],
    [{ labels: { tier: 'web' } }, {}, ['pools.w.labels.tier'], []],
    [
      {},
      { hetzner: { network: 'prod', sshKeys: 'new' } },
      ['hetzner.sshKeys'],
      [/^The change of hetzner.sshKeys replaces every server of pool w \(2 hosts\)/],
    ],
    [
      { cloudInit: { packages: 'jq' } },
      {},
      ['pools.w.cloudInit.packages'],
      [/pools.w.cloudInit replaces every server/],
    ],
    [{ serverTypes: 'cx43' }, {}, [], [/^The plan replaces every server.+cx33 is no longer listed/]],
    [{}, k3s('v1.34.10+k3s1'), ['k3s.version'], [/k3s.version replaces every server/]],
    [
      {},
      k3s('v1.33.9+k3s1'),
      ['k3s.version'],
      [/v1.33.9\+k3s1 is a downgrade: hosts run v1.34.3\+k3s1/, /replaces every server/],
    ],
    [{}, k3s('cluster'), ['k3s.version'], []],
    [{ count: 0 }, {}, ['pools.w.count'], [/removes every server of pool w/]],
  ])('%j %j', (pool, rest, fields, expected) => {
    expect(warnings(pool, rest, fields)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
  });

  it('workers that were not adopted would be duplicated, unlike the control plane and bare metal', () => {
    const others = [node('cp', CONTROL_PLANE), node('metal', { providerId: 'hrobot://7' })];
    expect(warnings({}, {}, [], [], others)).toEqual([]);
    expect(warnings({}, {}, [], [], [...others, node('old')])).toEqual([
      expect.stringMatching(/buys 2 servers beside 1 worker .+\(old\).+fleetwright adopt/),
    ]);
  });
});

it('a control-plane host that is down draws a warning, and a worker does not', () => {
  const nodes = [node('cp1', CONTROL_PLANE), node('worker', NOT_READY)];
  expect(controlPlaneWarnings({ spec: {}, nodes })).toEqual([]);
  expect(
    controlPlaneWarnings({ spec: {}, nodes: [...nodes, node('cp2', { ...CONTROL_PLANE, ...NOT_READY })] }),
  ).toEqual([expect.stringContaining('cp2 is not ready (1 of 2 are ready)')]);
});

describe('a dry run', () => {
  const placement = (serverTypes: string[]) =>
    candidatesFor({
      serverTypes,
      locations: ['fsn1'],
      catalogue: withoutStock('cx33').types,
      images: { x86: 1 },
      now: NOW,
    });

  it('shows stock, fallbacks and what cannot be ordered', () => {
    expect(orderLines(placement(['cx33', 'cx22', 'cx43']))).toEqual([
      'create a cx43 in fsn1 from image 1',
      'if that is sold out, try cx33 in fsn1 (out of stock)',
      'pass over cx22 in fsn1 (retired; try cx23)',
    ]);
    expect(orderLines(placement(['cx33'])).at(-1)).toContain('Hetzner lists cx33 in fsn1 as out of stock');
  });

  it('lists gates and hooks in the order of a real run', () => {
    const job = (image: string) => ({ image, command: 'true' });
    const pool = poolWith({
      gates: { available: { name: 'db' }, before: ['disrupt', 'evict', 'delete'] },
      hooks: { postJoin: job('join'), preDrain: job('drain'), preDelete: job('delete') },
    });
    const found = { server: { is: 'present' }, node: { is: 'present' }, member: true, fence: 'no', discards: [] };
    const oldHost = {
      host: 'a',
      node: 'a',
      preflight: { ...found, hooks: ['preDrain', 'preDelete'], gates: ['evict'] },
    };
    const patterns = [
      /^create a cx43/,
      /postJoin hook/,
      /gate .+db.+ before the drain/,
      /^cordon and drain a$/,
      /preDrain hook/,
      /gate .+ before the evictions/,
      /preDelete hook/,
      /gate .+ before the deletion/,
      /^delete server a$/,
      /^delete node a$/,
    ];
    expect(wouldDo({ pool, newHost: { is: 'ordered', ...placement(['cx43']) }, oldHost })).toEqual(
      patterns.map((pattern) => expect.stringMatching(pattern)),
    );
  });
});
