// The demo's scenes, in order.
import { isDeepStrictEqual } from 'node:util';
import { writeSpecFile } from '../../sandbox/index.ts';
import { CLUSTER } from '../../sandbox/names.ts';
import { EXIT } from '../errors.ts';
import { paint } from '../output.ts';
import { busiest, hasReadyHosts, isGone, isProjectEmpty, kubeOf, listOf, viewCluster } from './cluster-view.ts';
import type { Stage } from './stage.ts';
import { REPLICAS, WEB } from './workload.ts';

/** The audience waits this long for the roll to park. A healthy machine needs a quarter of it. */
const READY = '15s';

/** With `keep`, the cluster is not destroyed at the end. */
export async function runDemo(stage: Stage, { keep }: { keep: boolean }): Promise<void> {
  for (const scene of [create, deploy, grow, roll, parkAndResume, heal, shrink]) await scene(stage);
  if (!keep) await destroy(stage);
  stage.scene('Who did what');
  await stage.fleetwright('history');
}

async function create(stage: Stage): Promise<void> {
  const { sandbox } = stage;
  stage.scene('One file and one command make a cluster');
  stage.claim('The Hetzner project is empty.', await isProjectEmpty(sandbox));
  const spec = sandbox.spec.replace('count: 2', 'count: 1');
  await writeSpecFile({ dir: sandbox.dir, spec });
  stage.tell(paint('dim', spec.trimEnd()));
  await stage.fleetwright('create -f cluster.yaml --yes');
  stage.claim('Hetzner has a worker running, and it has a Ready Node.', hasReadyHosts(await viewCluster(sandbox), 1));
  const servers = await listOf(sandbox, 'servers');
  const [first, ...later] = sandbox.clusters.inits;
  stage.claim(
    'One server began the cluster. It had the keys in its user data, and is gone.',
    later.length === 0 && servers.length === 2 && !servers.some(({ id }) => id === first?.serverId),
  );
}

async function grow(stage: Stage): Promise<void> {
  stage.scene('A worker is added');
  await stage.fleetwright('add-node workers');
  stage.claim(
    'Two workers are running, and each has a Ready Node.',
    hasReadyHosts(await viewCluster(stage.sandbox), 2),
  );
}

async function destroy(stage: Stage): Promise<void> {
  stage.scene('The cluster is destroyed');
  await stage.fleetwright(`destroy --confirm ${CLUSTER}`);
  stage.claim('The Hetzner project is empty again.', await isProjectEmpty(stage.sandbox));
}

async function deploy(stage: Stage): Promise<void> {
  const kube = kubeOf(stage.sandbox);
  stage.scene('A Deployment with a disruption budget runs on it');
  await kube.apply(WEB);
  stage.claim(`The ${REPLICAS} pods of web are ready.`, await allPodsServe(stage));
  const allowsOne = async (): Promise<boolean> =>
    (await kube.get('PodDisruptionBudget', 'web'))?.status?.disruptionsAllowed === 1;
  stage.claim('Its budget lets one go at a time.', await stage.eventually(allowsOne));
}

async function roll(stage: Stage): Promise<void> {
  const { sandbox } = stage;
  stage.scene('A worker is rolled');
  const old = busiest(await viewCluster(sandbox));
  const samples = await stage.sampling(
    () => viewCluster(sandbox),
    () => stage.fleetwright(`roll-worker ${old.name}`),
  );
  const after = await viewCluster(sandbox);
  stage.claim(
    `The server and the Node of ${old.name} are gone, and two workers serve.`,
    isGone(after, old) && hasReadyHosts(after, 2),
  );
  stage.claim(
    'No look during the roll found fewer than two workers Ready and uncordoned.',
    samples.every(({ hosts }) => hosts.filter(({ ready, cordoned }) => ready && !cordoned).length >= 2),
  );
  stage.claim(
    `None found fewer than ${REPLICAS - 1} pods ready, and now all ${REPLICAS} are.`,
    samples.every(({ readyPods }) => readyPods >= REPLICAS - 1) && after.readyPods === REPLICAS,
  );
}

async function parkAndResume(stage: Stage): Promise<void> {
  const { sandbox, client } = stage;
  stage.scene('A replacement never goes Ready, so the roll parks');
  const spec = sandbox.spec.replace(/ready: \w+/, `ready: ${READY}`);
  await writeSpecFile({ dir: sandbox.dir, spec });
  await stage.fleetwright('apply -f cluster.yaml --yes');
  const before = await viewCluster(sandbox);
  const old = busiest(before);
  stage.tell(`The next machine is broken: it joins, and stays NotReady. The spec now gives it ${READY}.`);
  sandbox.machines.next('not-ready');
  await stage.fleetwright(`roll-worker ${old.name}`, EXIT.parked);
  const { hosts } = await viewCluster(sandbox);
  const kept = hosts.find(({ id }) => !before.hosts.some((host) => host.id === id));
  const isUntouched = hosts.some((host) => isDeepStrictEqual(host, old));
  stage.claim(`${old.name} is untouched: running, Ready, not cordoned, with the same pods.`, isUntouched);
  stage.claim(`The replacement is kept, as server ${kept?.id}.`, hosts.length === 3 && kept?.ready === false);

  stage.scene('The machine is repaired, and resume finishes the roll');
  sandbox.machines.repair();
  const parked = await stage.eventually(async () => (await client.history({ open: true }))[0]);
  await stage.fleetwright(`resume ${parked?.id}`);
  const after = await viewCluster(sandbox);
  stage.claim(`${old.name} is gone, and two workers serve.`, isGone(after, old) && hasReadyHosts(after, 2));
  stage.claim(
    `Its replacement is the same server, ${kept?.id}.`,
    after.hosts.some(({ id }) => id === kept?.id),
  );
}

async function heal(stage: Stage): Promise<void> {
  const { sandbox } = stage;
  stage.scene('A server is deleted behind our back');
  const victim = busiest(await viewCluster(sandbox));
  stage.tell(`Somebody deletes ${victim.name} in Hetzner's console. A schedule would run this by itself:`);
  sandbox.hetzner.cloud.removeServer(victim.id);
  await stage.fleetwright('converge');
  const after = await viewCluster(sandbox);
  stage.claim(
    'A new server has taken its place, and its stale Node is gone.',
    isGone(after, victim) && hasReadyHosts(after, 2),
  );
  stage.claim(`All ${REPLICAS} pods are ready again.`, await allPodsServe(stage));
}

async function shrink(stage: Stage): Promise<void> {
  const { sandbox } = stage;
  stage.scene('A host is deleted');
  const host = busiest(await viewCluster(sandbox));
  await stage.fleetwright(`delete-host ${host.name}`);
  const after = await viewCluster(sandbox);
  stage.claim(
    `Its server and its Node are gone, and one worker runs all ${REPLICAS} pods.`,
    isGone(after, host) && hasReadyHosts(after, 1) && after.readyPods === REPLICAS,
  );
  await stage.fleetwright('converge');
  stage.claim('The next converge does not bring it back.', isDeepStrictEqual(await viewCluster(sandbox), after));
  await stage.fleetwright('status');
}

function allPodsServe(stage: Stage): Promise<boolean> {
  return stage.eventually(async () => (await viewCluster(stage.sandbox)).readyPods === REPLICAS);
}
