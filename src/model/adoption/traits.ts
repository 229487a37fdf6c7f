// The labels and taints of a host that an operator chose, as opposed to those that controllers keep.
import { writtenTaint } from '../spec/pool.ts';
import { settableKey } from '../spec/values.ts';
import type { Labels } from '../world.ts';
import type { Found } from './census.ts';
import { pickLabels } from './tally.ts';

const CONTROLLERS_LABEL =
  /^([^/]+\.)?(kubernetes\.io|k8s\.io|k3s\.io|cattle\.io|hetzner\.cloud|cilium\.io|nvidia\.com)\//;
const OPERATORS_LABEL = /^node-(role|restriction)\.kubernetes\.io\//;
const PASSING_TAINT = /^node\.(cloudprovider\.)?kubernetes\.io\/|^node\.cilium\.io\/|ClusterAutoscaler$|\/kured-/;

function isSettable(key: string): boolean {
  return settableKey.safeParse(key).success;
}

export function nodeLabelsOf({ node, agent }: Found): Labels {
  const isChosen = (key: string): boolean =>
    agent.labelKeys.includes(key) || OPERATORS_LABEL.test(key) || !CONTROLLERS_LABEL.test(key);
  return pickLabels(node.labels, (key, value) => isSettable(key) && isChosen(key) && value !== node.name);
}

export function serverLabelsOf({ server }: Found): Labels {
  return pickLabels(server.labels, (key, value) => isSettable(key) && value !== server.name);
}

export function taintsOf({ node }: Found): string[] {
  return node.taints
    .filter(({ key }) => isSettable(key) && !PASSING_TAINT.test(key))
    .map(writtenTaint)
    .sort();
}
