// The scheduler's filters that look at one node alone.
import { own } from '../../contract/collections.ts';
import { qualified } from '../../contract/text/words.ts';
import { taintId } from '../../contract/values.ts';
import type { HostPort, Pod } from '../objects/kubernetes.ts';
import { admits, untolerated } from '../objects/selectors.ts';
import type { Filter } from './filter.ts';
import { CORDON_TAINT, type MountedVolume, type Snapshot, volumesOf } from './snapshot.ts';

export function taints(pod: Pod): Filter {
  return (node) => {
    const [taint] = untolerated(pod, node.taints);
    return taint && (taint.key === CORDON_TAINT.key ? 'a cordon' : `the taint ${taintId(taint)}`);
  };
}

export function nodeAffinity(pod: Pod): Filter {
  return (node) => (admits(pod.affinity, node) ? undefined : 'labels that it does not select');
}

export function volumeAffinity(pod: Pod, snapshot: Snapshot): Filter {
  const volumes = volumesOf(snapshot, pod, pod.claims);
  return (node) => {
    const claim = volumes.find((volume) => !admits(volume.affinity, node))?.claim;
    return claim && `no access to the volume of claim ${qualified(claim)}`;
  };
}

export function resources(pod: Pod): Filter {
  const requests = Object.entries(pod.requests).filter(([, amount]) => amount > 0);
  return ({ allocatable, requested, pods }) => {
    if (pods.length >= (allocatable.pods ?? 0)) return 'too many pods';
    const short = requests.find(
      ([name, amount]) => amount > (own(allocatable, name) ?? 0) - (own(requested, name) ?? 0),
    );
    return short && `too little ${short[0]}`;
  };
}

export function portsOverlap(a: HostPort, b: HostPort): boolean {
  return a.port === b.port && a.protocol === b.protocol && (!a.address || !b.address || a.address === b.address);
}

export function hostPorts(pod: Pod): Filter {
  return (node) => {
    const taken = pod.hostPorts.find((wanted) =>
      node.pods.some((other) => other.hostPorts.some((held) => portsOverlap(wanted, held))),
    );
    return taken && `host port ${taken.port} in use`;
  };
}

/** A volume that the node has attached already takes no further attachment. */
export function volumeLimits(pod: Pod, snapshot: Snapshot): Filter {
  const attachedFor = (each: Pod): MountedVolume[] =>
    volumesOf(snapshot, each, [...each.claims, ...each.ephemeralClaims]);
  const driverOf = ({ source }: MountedVolume): string | undefined => (source.is === 'csi' ? source.driver : undefined);
  const wanted = attachedFor(pod).filter(driverOf);
  return (node) => {
    if (wanted.length === 0) return undefined;
    const attached = new Set(node.pods.flatMap(attachedFor));
    const all = [...new Set([...attached, ...wanted])];
    const full = wanted
      .flatMap((volume) => (attached.has(volume) ? [] : (driverOf(volume) ?? [])))
      .find(
        (driver) =>
          all.filter((volume) => driverOf(volume) === driver).length > (own(node.volumeLimits, driver) ?? Infinity),
      );
    return full && `no room for another volume of ${full}`;
  };
}
