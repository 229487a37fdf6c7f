// Takes the etcd snapshot before an upgrade, and sees that no disk goes with the only copy of one.
import { Failure } from '../../contract/failures.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import type { Labels } from '../../contract/values.ts';
import { controlPlaneNodes } from '../../domain/control-plane/members.ts';
import {
  type Keeping,
  STAND_IN_PREFIX,
  upgradePrefix,
  upgradeSnapshot,
  whatToKeep,
} from '../../domain/control-plane/snapshots.ts';
import { isOlder, serverVersions } from '../../domain/control-plane/upgrade.ts';
import { ETCD_SNAPSHOTS } from '../../kubernetes/k3s-kinds.ts';
import { saveSnapshot } from '../../kubernetes/k3s.ts';
import { NODES } from '../../kubernetes/kinds.ts';
import { requireServer } from '../in-place/observe.ts';
import { type HostView, LockedHost } from '../locks/owned.ts';
import type { Context } from '../runtime/context.ts';
import { blocked, DONE, type Probe, providerPolling } from '../runtime/waiting.ts';
import { requireServerToken } from './observe.ts';

/** k3s makes a snapshot's object a moment after the file. */
const POLL_MS = 500;

function imageLabels({ identity }: HostView, version: string): Labels {
  return {
    [LABEL.cluster]: identity.cluster,
    [LABEL.clusterUid]: identity.clusterUid,
    [LABEL.etcdSnapshot]: upgradePrefix(version),
  };
}

/** Saves a snapshot, once, unless `isThere` finds that it has been. */
function savedProbe(context: Context, host: LockedHost, prefix: string, isThere: () => Promise<boolean>): Probe<null> {
  let hasAsked = false;
  return async () => {
    if (await isThere()) return DONE;
    if (!hasAsked) await host.write(({ kube }) => saveSnapshot(kube, requireServerToken(context), prefix));
    hasAsked = true;
    return blocked('DataAtRisk', `k3s has saved an etcd snapshot ${prefix}, and no ETCDSnapshotFile shows it ready.`, {
      advice: 'Look at `kubectl get etcdsnapshotfiles`, and at the log of k3s. Then start the run again.',
      pollMs: POLL_MS,
      manner: 'quiet',
    });
  };
}

/** Does nothing unless a server runs an older k3s than the spec asks for. */
export async function snapshotBeforeUpgrade(context: Context, args: { host: string }): Promise<Probe<null>> {
  const { kube, provider } = context;
  const host = await LockedHost.open(context, args.host);
  const { version } = host.spec.k3s;
  const running = serverVersions(await kube.list(NODES));
  const isNeeded =
    isOlder(running[0], version) &&
    !(
      running.includes(version) &&
      (await provider.diskImages.list(imageLabels(host, version))).some(({ usable }) => usable)
    );
  return savedProbe(context, host, upgradePrefix(version), async () => {
    if (!isNeeded) return true;
    return (
      upgradeSnapshot(version, { running, snapshots: await kube.list(ETCD_SNAPSHOTS), now: Date.now() }) !== undefined
    );
  });
}

function diskImageProbe(context: Context, host: LockedHost, snapshot: string): Probe<null> {
  const labels = { ...imageLabels(host, host.spec.k3s.version), [LABEL.host]: host.name };
  const polling = providerPolling(context);
  let hasAsked = false;
  return async () => {
    const [image] = await context.provider.diskImages.list(labels);
    if (image?.usable) {
      const reason = `it has the only copy of etcd snapshot ${snapshot}. It is billed, and holds the cluster's keys: \`hcloud image delete ${image.id}\` removes it`;
      context.notes.retained.push({ kind: 'image', name: image.description, id: image.id, reason });
      return DONE;
    }
    const what = `${host.name} has the only copy of etcd snapshot ${snapshot}`;
    const advice = 'See whether the project is at its limit of snapshots. Then start the run again.';
    if (!image && hasAsked)
      throw new Failure('DataAtRisk', `${what}, and Hetzner failed to make an image of its disk.`, advice);
    if (!image) {
      const { id } = await requireServer(context, host);
      const description = `${host.name}-${upgradePrefix(host.spec.k3s.version)}`;
      await host.writeProvider(({ diskImages }) => diskImages.create(id, { description, labels }));
    }
    hasAsked = true;
    return blocked('DataAtRisk', `${what}, so an image of its disk is being made.`, { pollMs: polling().pollMs });
  };
}

/** For a host that has left etcd and is off, so that another server answers. */
export async function keepSnapshots(context: Context, args: { host: string }): Promise<Probe<null>> {
  const { kube } = context;
  const host = await LockedHost.open(context, args.host);
  const { version } = host.spec.k3s;
  const nodes = await kube.nodes({ [LABEL.cluster]: host.identity.cluster });
  const others = controlPlaneNodes(nodes)
    .filter((node) => node.name !== host.nodeName && node.etcdVoter?.status)
    .map(({ name }) => name);
  const upgradingTo = nodes.some(({ kubeletVersion }) => isOlder(kubeletVersion, version)) ? version : undefined;
  const judge = async (): Promise<Keeping> =>
    whatToKeep(host.nodeName, { snapshots: await kube.list(ETCD_SNAPSHOTS), others, upgradingTo });

  const keeping = await judge();
  if (keeping.is === 'disk-image') return diskImageProbe(context, host, keeping.snapshot);
  return savedProbe(
    context,
    host,
    STAND_IN_PREFIX,
    async () => keeping.is === 'nothing' || (await judge()).is === 'nothing',
  );
}
