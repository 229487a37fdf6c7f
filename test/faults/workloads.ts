// The sweep's scenarios with fences, hooks, surges and StatefulSets.
import {
  DELETE,
  deployment,
  EVICT,
  type Exchange,
  expect,
  hetznerClaim,
  hook,
  isReady,
  localClaim,
  names,
  places,
  type Rig,
  statefulSet,
} from '../harness/index.ts';
import { type Match, matches } from '../harness/fault-rules.ts';
import { isFinished, Pool } from './pool.ts';
import type { Scenario } from './sweep.ts';

const REPLACED = { bought: 1, deleted: 1 };

/** Checks the state of the APIs as each such request arrives. A failure ends up in `proxy.errors`. */
function before(rig: Rig, match: Match, check: (exchange: Exchange) => unknown) {
  rig.proxy.inspectors.push({ onRequest: (exchange) => matches(match, exchange) && check(exchange) });
}

/** A StatefulSet `db` whose one pod has a Hetzner volume. */
function database(rig: Rig) {
  const volume = rig.cloud.addVolume({ name: 'pvc-1', location: 'fsn1' });
  const attachedTo = () => rig.cloud.volumes.get(volume.id)!.server;
  before(rig, DELETE, ({ path }) => expect(path, 'the volume has to move first').not.toBe(`/servers/${attachedTo()}`));
  return {
    deploy: () => rig.deploy(hetznerClaim({ name: 'db', volume }), statefulSet({ name: 'db', claims: ['db'] })),
    async expectOnTheOnlyHost() {
      const [{ id, name }] = rig.servers();
      expect([attachedTo(), await places(rig, 'db')]).toEqual([id, [[name, true]]]);
    },
  };
}

/** The stage of each hook's Job that has succeeded, or of each whatever its state. */
async function hookStages(rig: Rig, which: 'succeeded' | 'all') {
  const jobs = (await rig.kube.list('Job')).filter(({ status }) => which === 'all' || status?.succeeded);
  return jobs.map(({ metadata }) => metadata.name.split('-')[1]).toSorted();
}

async function deleteJobs({ kube }: Rig) {
  for (const { metadata } of await kube.list('Job')) await kube.delete('Job', `${metadata.namespace}/${metadata.name}`);
}

/** A converge fences and replaces a host that has hung with the database on it. */
export function repair(rig: Rig): Scenario {
  const pool = new Pool(rig, { pool: { volumes: [], repair: { after: '1ms' } } });
  const db = database(rig);
  const taints = ({ body }) => JSON.stringify(body).includes('node.kubernetes.io/out-of-service');
  const expectOff = () => expect(rig.cloud.servers.find(pool.before[0])?.status ?? 'off').toBe('off');
  // Either lets the volume go to another host, so the old one must no longer be able to write to it.
  before(rig, { method: 'PATCH', path: /\/nodes\//, when: taints }, expectOff);
  before(rig, { method: 'DELETE', path: /\/pods\// }, expectOff);
  return {
    async arrange() {
      await pool.arrange(1);
      await db.deploy();
      const [host] = rig.servers();
      // As if it had lasted: repair stops after three hosts in a row that did not.
      delete host.labels['fleetwright/repairs'];
      rig.machines.set(host.name, 'hung');
      rig.hetzner.faults.ignoreShutdown(host.id);
      await rig.until(async () => !isReady(await rig.kube.get('Node', host.name)));
      return {};
    },
    async expectSound(outcome) {
      await pool.expectSound(outcome, { ...REPLACED, pods: { db: 1 } });
      expect(pool.gone).toContain(pool.before[0]);
      await db.expectOnTheOnlyHost();
    },
  };
}

/** A roll runs hooks of each stage, moves the database, and surges a Deployment whose budget allows no eviction. */
export function busyRoll(rig: Rig): Scenario {
  const hooks = { postJoin: hook('true'), preDrain: hook('true'), preDelete: hook('true') };
  const pool = new Pool(rig, { pool: { volumes: [], hooks, drain: { singleReplica: 'surge' } } });
  const db = database(rig);
  before(rig, EVICT, async () => expect(await hookStages(rig, 'succeeded')).toContain('predrain'));
  return {
    async arrange() {
      await pool.arrange(1);
      await Promise.all([db.deploy(), rig.deploy(deployment({ name: 'solo', budget: { minAvailable: 1 } }))]);
      await deleteJobs(rig);
      return { node: pool.before[0] };
    },
    async expectSound(outcome) {
      await pool.expectSound(outcome, { ...REPLACED, pods: { db: 1, solo: 1 } });
      await db.expectOnTheOnlyHost();
      const { spec, metadata } = (await rig.kube.get('Deployment', 'default/solo'))!;
      expect(spec!.replicas).toBe(1);
      expect(JSON.stringify([metadata.labels, metadata.annotations])).not.toContain('fleetwright/');
      const stages = ['postjoin', 'predelete', 'predrain'];
      if (outcome.end === 'succeeded') expect(await hookStages(rig, 'all')).toEqual(stages);
      if (pool.gone.includes(pool.before[0]))
        expect(new Set(await hookStages(rig, 'succeeded'))).toEqual(new Set(stages));
    },
  };
}

/** Of three claims one is discarded, one says Retain, and one is another StatefulSet's. */
export function statefulSetDeletion(rig: Rig): Scenario {
  const statefulSets = { namespace: 'default', selector: { app: 'chi' }, preDelete: hook('true') };
  const pool = new Pool(rig, { pool: { volumes: [] }, statefulSets });
  const input = { statefulSet: { namespace: 'default', name: 'chi' }, data: 'discard' } as const;
  const claims = async () => (await rig.kube.list('PersistentVolumeClaim')).map(({ metadata }) => metadata.name);
  before(rig, { method: 'DELETE', path: /statefulsets/ }, async () =>
    expect(await hookStages(rig, 'succeeded')).toContain('predelete'),
  );
  return {
    async arrange() {
      await pool.arrange(1);
      await deleteJobs(rig);
      // No provisioner deletes a local volume that is released. The claim that stays has to be marked anew.
      await rig.kube.delete('PersistentVolume', 'pv-default-data-chi-0');
      await rig.until(async () => !(await rig.kube.get('PersistentVolume', 'pv-default-data-chi-0')));
      if ((await claims()).includes('data-chi-1')) {
        const labels = { 'fleetwright/statefulset': null };
        await rig.kube.patch('PersistentVolumeClaim', 'default/data-chi-1', { metadata: { labels } });
      }
      const claim = (name: string, reclaimPolicy?: 'Retain') =>
        localClaim({ name, node: names(rig)[0], labels: { app: 'chi' }, reclaimPolicy });
      await rig.deploy(
        ...[claim('data-chi-0'), claim('data-chi-1', 'Retain'), claim('data-chi-other-0')],
        statefulSet({ name: 'chi', claimTemplate: 'data', replicas: 2 }),
      );
      return input;
    },
    async expectSound(outcome) {
      // A converge leaves a StatefulSet's claims and its lock alone, so the same command finishes the work.
      if (!isFinished(outcome)) await rig.run('delete-host', input);
      await pool.expectSound(outcome, { bought: 0, deleted: 0, pods: { chi: 0 } });
      expect([await claims(), await rig.kube.list('StatefulSet')]).toEqual([['data-chi-1', 'data-chi-other-0'], []]);
      expect(await hookStages(rig, 'all')).toEqual(['predelete']);
      if (outcome.end === 'terminated') return;
      expect(outcome.result).toMatchObject({
        outcome: 'deleted',
        deleted: [{ kind: 'statefulset' }, { kind: 'claim', name: 'default/data-chi-0' }],
        retained: [{ kind: 'claim', name: 'default/data-chi-1' }],
      });
    },
  };
}
