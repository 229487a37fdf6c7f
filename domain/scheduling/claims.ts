// What the scheduler's volume plugins make of a pod's claims before any node is looked at.
import { qualified } from '../../contract/text/words.ts';
import type { Claim, Pod, StorageClass } from '../objects/kubernetes.ts';
import type { Snapshot } from './snapshot.ts';

const NO_PROVISIONER = 'kubernetes.io/no-provisioner';

export interface ClaimFacts {
  claims: readonly Claim[];
  /** Undefined if the worker may not list them. */
  storageClasses: readonly StorageClass[] | undefined;
}

export interface JudgedClaims {
  /** With a volume for each claim that will get one wherever its pod goes, within what its class allows. */
  volumes: Snapshot['volumes'];
  /** Why no node at all could run the pod, in words that follow its name. */
  obstacleTo: (pod: Pod) => string | undefined;
}

export function judgeClaims({ claims, storageClasses }: ClaimFacts, { volumes: bound, nodes }: Snapshot): JudgedClaims {
  const volumes = new Map(bound);
  const obstacles = new Map<string, string | undefined>();
  const inUse = new Set(
    nodes.flatMap(({ pods }) =>
      pods.flatMap(({ namespace, claims: used }) => used.map((name) => qualified({ namespace, name }))),
    ),
  );

  function whyUnusable(claim: Claim): string | undefined {
    if (claim.deleteAt !== undefined) return 'is being deleted';
    if (claim.accessModes?.includes('ReadWriteOncePod') && inUse.has(qualified(claim)))
      return 'is ReadWriteOncePod, and another pod has it';
    if (bound.has(qualified(claim))) return undefined;
    if (!storageClasses)
      return 'has no volume yet, and the worker may not list storageclasses to see where it would get one';
    const storageClass = storageClasses.find(({ name }) => name === claim.storageClass);
    if (!storageClass?.waitsForConsumer || storageClass.provisioner === NO_PROVISIONER || claim.volume)
      return 'has no volume, and would get none from a new host';
    const { namespace = '', name, uid } = claim;
    const source = { is: 'csi', driver: storageClass.provisioner } as const;
    volumes.set(qualified(claim), {
      claim: { namespace, name, uid },
      affinity: storageClass.allowedTopologies,
      source,
    });
    return undefined;
  }

  for (const claim of claims) obstacles.set(qualified(claim), whyUnusable(claim));
  const obstacleTo = (pod: Pod): string | undefined =>
    [...pod.claims, ...pod.ephemeralClaims]
      .map((name) => qualified({ namespace: pod.namespace, name }))
      .map((claim) => ({ claim, why: obstacles.has(claim) ? obstacles.get(claim) : 'does not exist' }))
      .flatMap(({ claim, why }) => (why ? [`needs the claim ${claim}, which ${why}`] : []))[0];
  return { volumes, obstacleTo };
}
