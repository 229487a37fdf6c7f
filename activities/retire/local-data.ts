// Claims whose data lives on the host.
import { setTimeout as sleep } from 'node:timers/promises';
import type { DataConsent } from '../../contract/activities/retire.ts';
import { Failure } from '../../contract/failures.ts';
import { ANNOTATION } from '../../contract/stored/annotations.ts';
import { qualified } from '../../contract/text/words.ts';
import { claimOf, judgeLocalData, type LocalData, localVolumes, lossOf } from '../../domain/disruption/data.ts';
import { type HostData, isLocalityOpen, judgeHostData, localityOf } from '../../domain/disruption/host-data.ts';
import { leavingNodes } from '../../domain/disruption/relocation.ts';
import type { Claim, Node, PersistentVolume } from '../../domain/objects/kubernetes.ts';
import { CLAIMS, NODES, PODS, VOLUMES } from '../../kubernetes/kinds.ts';
import { deleting, earlierDeletions } from '../locks/deletions.ts';
import type { HostView, OwnedLock } from '../locks/owned.ts';
import type { Context } from '../runtime/context.ts';
import { placeOf } from './pods.ts';

/** Kubernetes lifts this one itself, once no pod uses the claim. */
const IN_USE = 'kubernetes.io/pvc-protection';
/** A running controller lifts its finalizer in less than this. */
const FINALIZER_MS = 3000;

async function readVolumes(context: Context): Promise<PersistentVolume[]> {
  return (await context.mustLookUp('the list of persistent volumes', context.kube.list(VOLUMES))) ?? [];
}

async function readClaims(context: Context, volumes: readonly PersistentVolume[]): Promise<Claim[]> {
  const refs = volumes.flatMap(({ claim }) => claim ?? []);
  const claims = await Promise.all(
    refs.map((ref) => context.mustLookUp(`claim ${qualified(ref)}`, context.kube.get(CLAIMS, ref))),
  );
  return claims.filter((claim) => claim !== undefined);
}

/** For a host that has neither server nor Node. `names` are those by which a volume's affinity may refer to it. */
export async function readLocalData(context: Context, names: readonly string[], data: DataConsent): Promise<LocalData> {
  const volumes = localVolumes(await readVolumes(context), names);
  const claims = await readClaims(context, volumes);
  return judgeLocalData(
    volumes.map((volume) => ({ volume, claim: claimOf(volume, claims) })),
    data,
  );
}

/** All the data that only this host can reach. `volumes` are those of the whole cluster. */
export async function readHostData(
  context: Context,
  host: HostView,
  node: Node | undefined,
  data: DataConsent,
): Promise<HostData & { volumes: PersistentVolume[] }> {
  const place = placeOf(host, node);
  const volumes = await readVolumes(context);
  const isOpen = volumes.some((volume) => isLocalityOpen(volume, place));
  const [nodes, pods] = isOpen ? await Promise.all([context.kube.list(NODES), context.kube.list(PODS)]) : [[], []];
  const going = [place.name, ...leavingNodes(nodes)];
  const facts = {
    node: place,
    pool: host.pool,
    member: node !== undefined && ANNOTATION.member in node.annotations,
    others: nodes.filter(({ name }) => !going.includes(name)),
    pods,
    operation: host.snapshot.operation,
  };
  const near = volumes.filter((volume) => localityOf(volume, facts) !== 'elsewhere');
  return { ...judgeHostData(near, await readClaims(context, near), facts, data), volumes };
}

export function assertNoDataAtRisk(host: string, data: LocalData): void {
  const loss = lossOf(host, data);
  if (loss) throw new Failure(loss.type, loss.message);
}

/** The finalizers that keep a deleted claim for longer than a controller should need. */
async function lastingFinalizers({ kube, signal }: Context, claim: Claim): Promise<string[]> {
  const until = (claim.deleteAt ?? Date.now()) + FINALIZER_MS;
  for (let left: Claim | undefined = claim; ; left = await kube.get(CLAIMS, claim)) {
    const finalizers = left?.uid === claim.uid ? left.finalizers.filter((finalizer) => finalizer !== IN_USE) : [];
    if (finalizers.length === 0 || Date.now() >= until) return finalizers;
    await sleep(250, undefined, { signal });
  }
}

export async function deleteClaims(context: Context, lock: OwnedLock, claims: readonly Claim[]): Promise<void> {
  for (const claim of earlierDeletions(lock, 'claim')) {
    // A StatefulSet makes a new claim of the same name.
    if ((await context.kube.get(CLAIMS, claim))?.uid !== claim.uid)
      context.notes.deleted.push({ kind: 'claim', name: qualified(claim) });
  }
  for (const claim of claims) {
    const intent = deleting({ kind: 'claim', namespace: claim.namespace, name: claim.name, uid: claim.uid });
    // Delete only the version that was checked: somebody may have marked the claim Retain since.
    if (claim.deleteAt === undefined)
      await lock.write(({ kube }) => kube.delete(CLAIMS, claim, { ifVersion: claim.resourceVersion }), intent);
    const finalizers = await lastingFinalizers(context, claim);
    if (finalizers.length === 0) context.notes.deleted.push({ kind: 'claim', name: qualified(claim) });
    else
      context.warn(
        `Claim ${qualified(claim)} is marked for deletion, and goes once ${finalizers.join(', ')} is lifted.`,
      );
  }
}
