// Whether a health gate passes, given what was read. Each function gives the reason why not, or undefined.
import { type JsonValue, query } from 'jsonpath-rfc9535';
import type { Gate, GateStage, Hook } from '../../contract/spec/disruption.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import { ANNOTATION } from '../../contract/stored/annotations.ts';
import { capped, qualified } from '../../contract/text/words.ts';
import { type InPlaceOperation, keepsDisk } from '../../contract/values.ts';
import { isAlive } from '../host/hosts.ts';
import type { Node, Workload } from '../objects/kubernetes.ts';

type GateOf<Check extends Gate['check']> = Extract<Gate, { check: Check }>;

export interface AnyResource {
  namespace: string | undefined;
  name: string;
  body: unknown;
}

function evictsLonghornReplicas({ command }: Hook): boolean {
  return command.some((argument) => argument.includes('evictionRequested'));
}

/** A rebooted or upgraded host keeps its data and its Node, so the gates and hooks that are about losing either do not apply. */
export function poolDuring(operation: InPlaceOperation | undefined, pool: Pool): Pool {
  if (!keepsDisk(operation)) return pool;
  return {
    ...pool,
    gates: pool.gates.filter(({ check }) => check !== 'noneNamesHost'),
    hooks: {
      postJoin: [],
      preDrain: pool.hooks.preDrain.filter((hook) => !evictsLonghornReplicas(hook)),
      preDelete: [],
    },
  };
}

/**
 * If a hook has Longhorn move its replicas away, the gate that waits for that also applies before the evictions,
 * whatever its `before` says. Evicting the instance manager would fail the replicas that it is waiting for.
 */
function awaitsLonghornEviction(gate: Gate, { hooks }: Pool): boolean {
  return (
    gate.check === 'noneNamesHost' &&
    gate.apiVersion.startsWith('longhorn.io/') &&
    gate.kind === 'Replica' &&
    hooks.preDrain.some(evictsLonghornReplicas)
  );
}

/** `data` keeps only the gates about data on the host. */
export function gatesBefore(stage: GateStage, pool: Pool, which: 'all' | 'data'): Gate[] {
  return pool.gates
    .filter((gate) => gate.before.includes(stage) || (stage === 'evict' && awaitsLonghornEviction(gate, pool)))
    .filter((gate) => which === 'all' || gate.check === 'noneNamesHost');
}

export function describeGate(gate: Gate): string {
  const subject =
    gate.name === undefined ? `every ${gate.kind}` : `${gate.kind} ${qualified({ ...gate, name: gate.name })}`;
  switch (gate.check) {
    case 'available':
      return `${subject} is available`;
    case 'value':
      return `${subject} has ${gate.path} ${gate.equals.join(' or ')}`;
    case 'noneNamesHost':
      return `no ${gate.kind} names this host in ${gate.path}`;
  }
}

export function whyUnavailable(workload: Workload | undefined): string | undefined {
  if (!workload) return 'it does not exist';
  if (workload.observedGeneration < workload.generation) return 'its controller has not seen its latest spec';
  return workload.available < workload.replicas
    ? `${workload.available} of ${workload.replicas} are available`
    : undefined;
}

function valuesAt(resource: AnyResource, path: string): string[] {
  return query(resource.body as JsonValue, path).map((value) =>
    typeof value === 'string' ? value : JSON.stringify(value),
  );
}

export function whyNotEqual(gate: GateOf<'value'>, resources: readonly AnyResource[]): string | undefined {
  const found = resources.map((resource) => ({ name: qualified(resource), values: valuesAt(resource, gate.path) }));
  if (found.every(({ values }) => values.length === 0)) return 'nothing matches';
  // A filter is there to pass over some resources; a plain path that is missing is a value not yet reported.
  const mayMiss = /[?*]/.test(gate.path);
  const wrong = found.flatMap(({ name, values }) => {
    if (values.length === 0) return mayMiss ? [] : [`${name} has no such field`];
    return values.filter((value) => !gate.equals.includes(value)).map((value) => `${name} has ${value.slice(0, 80)}`);
  });
  return wrong.length > 0 ? capped(wrong.sort(), 3) : undefined;
}

export function whoNamesHost(
  gate: GateOf<'noneNamesHost'>,
  resources: readonly AnyResource[],
  node: string,
): string | undefined {
  const naming = resources.filter((resource) => valuesAt(resource, gate.path).includes(node));
  return naming.length > 0 ? `it is named by ${capped(naming.map(qualified).sort(), 3)}` : undefined;
}

/**
 * `inFlight` are the hosts that runs are working on, the one about to go among them. `notBack` are those that another
 * run has rebooted or rebuilt and not put back, which may have no Node.
 */
export function whyPoolUnready(
  nodes: readonly Node[],
  inFlight: readonly string[],
  notBack: readonly string[] = [],
): string | undefined {
  const down = nodes.filter(
    (node) => ANNOTATION.member in node.annotations && !inFlight.includes(node.name) && !isAlive(node),
  );
  const names = [...down.map((node) => node.name), ...notBack];
  return names.length > 0 ? `not ready: ${capped(names.sort())}` : undefined;
}
