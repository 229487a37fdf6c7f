// The cheapest set of new hosts that fits a set of pods: bin packing with bins of several sizes, by bounded search.
import { MOST_HOSTS } from '../plan/batch.ts';
import { precedes } from '../plan/surplus.ts';
import { sum } from '../pool/offers.ts';
import type { Filter } from '../scheduling/filter.ts';
import { BETWEEN_PODS, filterOf, NODE_ALONE } from '../scheduling/plugins.ts';
import type { Simulation } from '../scheduling/simulation.ts';
import type { NodeInfo } from '../scheduling/snapshot.ts';
import type { PodGroup } from './shapes.ts';

/** Up to this many pods, every packing is tried. */
const MOST_EXACT_PODS = 12;
/** How many placements each search may try once it has a packing. The same input always gives the same result. */
const SEARCH_STEPS = 30_000;
/** A host is filled from this many groups, the most valuable that it could run. */
const MOST_GROUPS_TRIED = 200;
const SIZED = ['cpu', 'memory', 'pods'];

export interface HostKind {
  pool: string;
  monthly: number;
  nodeNamed: (name: string) => NodeInfo;
}

/** What may still be bought. */
export interface Room {
  hosts: number;
  monthly: number;
  /** By pool: how many hosts. */
  pools: ReadonlyMap<string, number>;
}

export interface Bin<Kind> {
  kind: Kind;
  /** One entry for each pod. */
  groups: PodGroup[];
}

export function costOfBins(bins: readonly Bin<HostKind>[]): number {
  return sum(bins.map(({ kind }) => kind.monthly));
}

export function hasRoomFor(
  kind: Pick<HostKind, 'pool' | 'monthly'>,
  bins: readonly Bin<HostKind>[],
  room: Room,
): boolean {
  const inPool = bins.filter((bin) => bin.kind.pool === kind.pool).length;
  return (
    bins.length < room.hosts &&
    inPool < (room.pools.get(kind.pool) ?? 0) &&
    sum([costOfBins(bins), kind.monthly]) <= room.monthly
  );
}

function freeOn({ allocatable, requested, pods }: NodeInfo, resource: string): number {
  return (allocatable[resource] ?? 0) - (resource === 'pods' ? pods.length : (requested[resource] ?? 0));
}

function requestOf({ sample }: PodGroup, resource: string): number {
  return resource === 'pods' ? 1 : (sample.requests[resource] ?? 0);
}

/** No packing costs less than its scarcest resource does, at the best price for that resource. */
export function lowerBound(groups: readonly PodGroup[], kinds: readonly HostKind[]): number {
  const empty = kinds.map((kind) => ({ ...kind, node: kind.nodeNamed('new') }));
  const costs = SIZED.map((resource) => {
    const price = Math.min(...empty.map(({ monthly, node }) => monthly / Math.max(1, freeOn(node, resource))));
    return price * groups.reduce((total, group) => total + requestOf(group, resource), 0);
  });
  return Math.max(...costs);
}

/** A group during the search. */
interface Item {
  group: PodGroup;
  left: number;
  /** What its share of a host costs, on the kind where that is least. */
  value: number;
  refusesAlone: Filter;
}

interface OpenBin<Kind> extends Bin<Kind> {
  node: NodeInfo;
}

class Packer<Kind extends HostKind> {
  best: { bins: Bin<Kind>[]; unplaced: number; cost: number };
  readonly items: Item[];
  readonly #simulation: Simulation;
  readonly #room: Room;
  /** By kind: the items that an empty host of it could run. */
  readonly #runs = new Map<Kind, Set<Item>>();
  readonly #bins: OpenBin<Kind>[] = [];
  #stepsLeft = 0;

  constructor(groups: readonly PodGroup[], kinds: readonly Kind[], simulation: Simulation, room: Room) {
    [this.#simulation, this.#room] = [simulation, room];
    const empty = kinds.map((kind) => ({ kind, node: kind.nodeNamed('new') }));
    const items = groups.map((group) => {
      const refusesAlone = filterOf(group.sample, simulation, NODE_ALONE);
      const fitting = empty.filter(({ node }) => !refusesAlone(node));
      const share = (node: NodeInfo): number =>
        Math.max(...SIZED.map((name) => requestOf(group, name) / Math.max(1, freeOn(node, name))));
      const value = Math.min(...fitting.map(({ kind, node }) => kind.monthly * share(node)));
      return { group, left: group.pods.length, value, refusesAlone, kinds: fitting.map(({ kind }) => kind) };
    });
    const placeable = items.filter(({ value }) => value < Infinity).sort((a, b) => b.value - a.value);
    for (const kind of kinds) this.#runs.set(kind, new Set(placeable.filter((item) => item.kinds.includes(kind))));
    this.items = placeable;
    this.best = { bins: [], unplaced: this.unplaced, cost: 0 };
  }

  get unplaced(): number {
    return this.items.reduce((total, { left }) => total + left, 0);
  }

  /**
   * Gives the hardest pod that is left a host, fills that, and goes on. It takes the best by `rank` first, and then tries
   * other kinds for the last few hosts.
   */
  searchByHost(rank: (value: number, kind: Kind) => number): void {
    this.#stepsLeft = Infinity;
    const search = (): void => {
      const fills = this.#bins.length < MOST_HOSTS ? this.#fills() : [];
      if (fills.length === 0) {
        this.#keepIfBetter();
        // A wave that is cut short has no last hosts to improve.
        this.#stepsLeft = Math.min(this.#stepsLeft, this.#bins.length < MOST_HOSTS ? SEARCH_STEPS : 0);
      }
      for (const { kind, taken } of fills.sort((a, b) => rank(b.value, b.kind) - rank(a.value, a.kind))) {
        if (this.#stepsLeft <= 0) return;
        if (this.#isTooDear(kind)) continue;
        this.#withBin(kind, (bin) => {
          for (const item of taken) this.#place(item, bin);
          search();
          for (const item of taken) item.left++;
        });
      }
    };
    search();
  }

  /** Tries each pod on each host so far, and on a new host of each kind. */
  searchByPod(): void {
    this.#stepsLeft = SEARCH_STEPS;
    // A pod with an affinity needs the others to be there.
    const queue = this.items
      .toSorted((a, b) => Number(a.group.sample.podAffinity.length > 0) - Number(b.group.sample.podAffinity.length > 0))
      .flatMap((item) => item.group.pods.map(() => item));
    const search = (index: number, firstBin: number, skipped: number): void => {
      const item = queue[index];
      if (!item) return this.#keepIfBetter();
      const tryOn = (bin: OpenBin<Kind>): void => {
        if (this.#stepsLeft <= 0 || !this.#fits(item, bin.node)) return;
        this.#simulation.trying(() => {
          this.#place(item, bin);
          // Swapping two pods of one group gives the same packing.
          search(index + 1, queue[index + 1] === item ? this.#bins.indexOf(bin) : 0, skipped);
          bin.groups.pop();
          item.left++;
        });
      };
      this.#bins.slice(firstBin).forEach(tryOn);
      for (const kind of this.#kindsFor(item)) if (!this.#isTooDear(kind, skipped)) this.#withBin(kind, tryOn);
      if (skipped < this.best.unplaced && this.#stepsLeft > 0) search(index + 1, 0, skipped + 1);
    };
    search(0, 0, 0);
  }

  /** For each kind, how a host of it would be filled around the hardest pod that any can take. */
  #fills(): { kind: Kind; taken: Item[]; value: number }[] {
    for (const first of this.items) {
      const fills = (first.left > 0 ? this.#kindsFor(first) : []).flatMap((kind) => {
        const taken = this.#withBin(kind, (bin) => this.#fill(bin, first));
        for (const item of taken) item.left++;
        return taken.length > 0 ? [{ kind, taken, value: taken.reduce((total, { value }) => total + value, 0) }] : [];
      });
      if (fills.length > 0) return fills;
    }
    return [];
  }

  /** Takes next the pod whose requests best match what is free, which keeps CPU and memory in step. */
  #fill(bin: OpenBin<Kind>, first: Item): Item[] {
    const { node } = bin;
    const taken: Item[] = [];
    let candidates = [...(this.#runs.get(bin.kind) ?? [])].filter(({ left }) => left > 0).slice(0, MOST_GROUPS_TRIED);
    const weight = (name: string): number => freeOn(node, name) / Math.max(1, node.allocatable[name] ?? 0) ** 2;
    for (let next = this.#fits(first, node) ? first : undefined; next;) {
      this.#place(next, bin);
      taken.push(next);
      const [cpu, memory] = [weight('cpu'), weight('memory')];
      const match = ({ group }: Item): number => requestOf(group, 'cpu') * cpu + requestOf(group, 'memory') * memory;
      candidates = candidates
        .filter((item) => item.left > 0 && !item.refusesAlone(node))
        .sort((a, b) => match(b) - match(a));
      this.#stepsLeft -= candidates.length;
      next = candidates.find((item) => this.#fits(item, node));
    }
    return taken;
  }

  #kindsFor(item: Item): Kind[] {
    return [...this.#runs].flatMap(([kind, items]) =>
      items.has(item) && hasRoomFor(kind, this.#bins, this.#room) ? [kind] : [],
    );
  }

  #fits({ group: { sample }, refusesAlone }: Item, node: NodeInfo): boolean {
    this.#stepsLeft--;
    if (refusesAlone(node)) return false;
    // Topology spread goes through every node.
    this.#stepsLeft -= (sample.spread.length * this.#simulation.nodes.length) / 10;
    return !filterOf(sample, this.#simulation, BETWEEN_PODS)(node);
  }

  #place(item: Item, bin: OpenBin<Kind>): void {
    this.#simulation.place({ ...item.group.sample }, bin.node);
    bin.groups.push(item.group);
    item.left--;
  }

  #withBin<T>(kind: Kind, work: (bin: OpenBin<Kind>) => T): T {
    return this.#simulation.trying(() => {
      const bin = { kind, groups: [], node: this.#simulation.addNode(kind.nodeNamed(`new-${this.#bins.length}`)) };
      this.#bins.push(bin);
      const result = work(bin);
      this.#bins.pop();
      return result;
    });
  }

  /** `skipped` pods are known to stay without a host. */
  #isTooDear(kind: Kind, skipped = 0): boolean {
    return skipped >= this.best.unplaced && sum([costOfBins(this.#bins), kind.monthly]) >= this.best.cost;
  }

  #keepIfBetter(): void {
    const [unplaced, cost] = [this.unplaced, costOfBins(this.#bins)];
    if (precedes([unplaced, cost], [this.best.unplaced, this.best.cost]))
      this.best = { unplaced, cost, bins: this.#bins.map(({ kind, groups }) => ({ kind, groups: [...groups] })) };
  }
}

/** As many pods as `room` allows, at the least cost that the search finds. The simulation is left as it was. */
export function pack<Kind extends HostKind>(
  groups: readonly PodGroup[],
  kinds: readonly Kind[],
  simulation: Simulation,
  room: Room,
): Bin<Kind>[] {
  const packer = new Packer(groups, kinds, simulation, room);
  packer.searchByHost((value, { monthly }) => value / monthly);
  // Where few hosts may be added, the largest are worth more than the best value.
  if (packer.best.unplaced > 0 && packer.best.bins.length < MOST_HOSTS) packer.searchByHost((value) => value);
  if (packer.unplaced <= MOST_EXACT_PODS) packer.searchByPod();
  return packer.best.bins;
}
