import { isReady, keyOf, type Pod, type PodStatus } from '../kube/objects.ts';
import { WorkQueue } from '../kube/work-queue.ts';
import { claimKeysOf, csiVolumesOf } from './csi.ts';
import { liveKubelet, type Machine } from './machine.ts';
import { outcomeOf, runsToCompletion } from './pod-command.ts';
import { finishedStatus, isFinished, pullFailedStatus, runningStatus } from './pod-status.ts';
import { isUpgrade, isUpgradeImageMissing, restartAs, type UpgradeOutcome, upgradeOutcome } from './upgrade.ts';
import type { World } from './world.ts';

const ANNOTATION = 'sandbox.fleetwright/';
const LONGEST_WAIT_MS = 3_600_000;

/** When the kubelet began each stage of one pod. */
type Clock = Partial<Record<'starting' | 'running' | 'stopping', number>>;

/** The pod half of every machine's kubelet: starts, finishes and stops the pods that the scheduler gives it. */
export class PodRunner {
  readonly #world: World;
  readonly #queue: WorkQueue<string>;
  readonly #keysByNode = new Map<string, Set<string>>();
  readonly #clocks = new Map<string | undefined, Clock>();
  /** By the pod's UID. Kept, as the outcome depends on the version that the script found. */
  readonly #upgrades = new Map<string | undefined, UpgradeOutcome>();

  constructor(world: World) {
    this.#world = world;
    this.#queue = new WorkQueue(world.signal, (key) => this.#sync(key));
    world.nodes.onChange((node) => this.wake(node.metadata.name));
    world.pods.onChange((pod, deleted) => {
      const nodeName = pod.spec?.nodeName;
      if (nodeName === undefined) return;
      const keys = this.#keysByNode.get(nodeName) ?? new Set();
      this.#keysByNode.set(nodeName, keys);
      if (isFinished(pod) || deleted) this.#finishUpgrade(pod, world.machineOf(nodeName));
      if (deleted) {
        this.#upgrades.delete(pod.metadata.uid);
        keys.delete(keyOf(pod));
        this.#clocks.delete(pod.metadata.uid);
      } else {
        keys.add(keyOf(pod));
        this.#queue.add(keyOf(pod));
      }
    });
  }

  /** Looks again at every pod of a node. */
  wake(nodeName: string): void {
    for (const key of this.#keysByNode.get(nodeName) ?? []) this.#queue.add(key);
  }

  withClaimsOn(nodeName: string): Pod[] {
    const pods = [...(this.#keysByNode.get(nodeName) ?? [])].flatMap((key) => this.#world.pods.get(key) ?? []);
    return pods.filter((pod) => !isFinished(pod) && claimKeysOf(pod).length > 0);
  }

  outputOf(pod: Pod): string[] {
    return (this.#upgrades.get(pod.metadata.uid) ?? outcomeOf(pod)).output;
  }

  async #sync(key: string): Promise<number | void> {
    const pod = this.#world.pods.get(key);
    const nodeName = pod?.spec?.nodeName ?? '';
    const machine = this.#world.machineOf(nodeName);
    if (pod === undefined || machine === undefined || liveKubelet(machine) === undefined) return;
    if (pod.metadata.deletionTimestamp !== undefined) return this.#stop(pod);

    const node = this.#world.nodes.get(nodeName);
    if (isFinished(pod) || !isReady(node)) return;
    if (pod.status?.phase === 'Running') return this.#keepRunning(pod, machine);

    if (isRefusedByRegistry(pod, machine.server.publicIpv4) || isUpgradeImageMissing(pod, machine))
      return pod.status?.containerStatuses ? undefined : this.#post(pod, pullFailedStatus(pod));

    const attached = node?.status?.volumesAttached?.map(({ name }) => name) ?? [];
    if (!csiVolumesOf(this.#world, pod).every((volume) => attached.includes(volume))) return;
    const wait = this.#remaining(pod, 'starting', annotatedMs(pod, 'start-seconds') ?? this.#world.timing.podStartMs);
    return wait > 0 ? wait : this.#post(pod, runningStatus(pod, this.#becomesReady(pod)));
  }

  async #keepRunning(pod: Pod, machine: Machine): Promise<number | void> {
    // The node controller marks pods unready when their node is, and leaves it to the kubelet to take that back.
    const ready = this.#becomesReady(pod);
    if (isReady(pod) !== ready) return this.#post(pod, runningStatus(pod, ready));
    if (!runsToCompletion(pod)) return;
    const { uid } = pod.metadata;
    if (isUpgrade(pod) && !this.#upgrades.has(uid)) this.#upgrades.set(uid, upgradeOutcome(pod, machine));
    const { ms, exitCode } = this.#upgrades.get(uid) ?? outcomeOf(pod);
    const wait = this.#remaining(pod, 'running', ms);
    if (wait > 0) return wait;
    if (exitCode === 0) await this.#world.addOns.beforeExit(pod);
    return this.#post(pod, finishedStatus(pod, exitCode));
  }

  #becomesReady(pod: Pod): boolean {
    const neverReady = pod.metadata.annotations?.[`${ANNOTATION}never-ready`] ?? 'false';
    return neverReady === 'false' && !this.#world.addOns.isFailing(pod);
  }

  /** The script does not wait for k3s to end, so the restart comes after the pod's last status. */
  #finishUpgrade({ metadata: { uid } }: Pod, machine: Machine | undefined): void {
    const outcome = this.#upgrades.get(uid);
    if (outcome?.installs === undefined || machine === undefined) return;
    this.#upgrades.set(uid, { ...outcome, installs: undefined });
    restartAs(this.#world, machine, outcome.installs);
  }

  async #stop(pod: Pod): Promise<number | void> {
    const { uid, finalizers = [], deletionGracePeriodSeconds: grace = 0 } = pod.metadata;
    const stopMs = Math.min(annotatedMs(pod, 'stop-seconds') ?? this.#world.timing.podStopMs, grace * 1000);
    const wait = this.#remaining(pod, 'stopping', stopMs);
    if (wait > 0) return wait;
    // A finalizer keeps the pod in sight, and its owner (a Job, say) waits to see how it ended.
    if (finalizers.length > 0 && !isFinished(pod)) return this.#post(pod, finishedStatus(pod, 143));
    if (grace > 0) await this.#world.api.delete(pathOf(pod), { gracePeriodSeconds: 0, preconditions: { uid } });
  }

  #remaining({ metadata: { uid } }: Pod, stage: keyof Clock, ms: number): number {
    const clock = this.#clocks.get(uid) ?? {};
    this.#clocks.set(uid, clock);
    clock[stage] ??= Date.now();
    return Math.min(clock[stage] + ms - Date.now(), LONGEST_WAIT_MS);
  }

  async #post(pod: Pod, status: PodStatus): Promise<void> {
    // The UID keeps this from a successor of the same name.
    const patch = { metadata: { uid: pod.metadata.uid }, status };
    await this.#world.api.patch(`${pathOf(pod)}/status`, patch, 'strategic-merge');
  }
}

function pathOf({ metadata }: Pod): string {
  return `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
}

function isRefusedByRegistry({ metadata }: Pod, address: string | null | undefined): boolean {
  return metadata.annotations?.[`${ANNOTATION}registry-blocks`]?.split(',').some((each) => each === address) ?? false;
}

function annotatedMs({ metadata }: Pod, name: string): number | undefined {
  const seconds = parseFloat(metadata.annotations?.[ANNOTATION + name] ?? '');
  return Number.isNaN(seconds) ? undefined : seconds * 1000;
}
