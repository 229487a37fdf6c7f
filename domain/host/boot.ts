// When a host booted, and whether it needs a reboot. No field of a Node says either.
import { ANNOTATION } from '../../contract/stored/annotations.ts';
import { type Taint, taintId } from '../../contract/values.ts';
import type { Server } from '../objects/cloud.ts';
import type { Node, Pod } from '../objects/kubernetes.ts';
import { CORDON_TAINT } from '../scheduling/snapshot.ts';
import { installedAt } from './hosts.ts';
import { isKubernetesTaint } from './taints.ts';

export interface BootState {
  at: number;
  isRebootRequired: boolean;
  hasReporter: boolean;
}

/** Each report of deploy/kubernetes/reboot-reporter.yaml names a boot ID, so one from before a reboot never counts. */
function reportsOf(node: Node, reporters: readonly Pod[]): { kind: string; value: string | undefined }[] {
  return reporters
    .flatMap(({ terminationMessages }) => terminationMessages)
    .flatMap((message) => {
      const [kind = '', bootId, value] = message.trim().split(' ');
      return bootId === node.bootId ? [{ kind, value }] : [];
    });
}

export function rebootedAt(node: Node | undefined): number {
  return Date.parse(node?.annotations[ANNOTATION.rebootedAt] ?? '') || 0;
}

/**
 * `reporters` are the reporter's pods on the Node. Without one, a reboot by somebody else is not seen, so a host is
 * rebooted early and never late.
 */
export function bootStateOf(server: Server, node: Node | undefined, reporters: readonly Pod[]): BootState {
  const reports = node ? reportsOf(node, reporters) : [];
  const reportedAt = Number(reports.find(({ kind }) => kind === 'booted')?.value) * 1000 || 0;
  return {
    at: Math.max(reportedAt, rebootedAt(node), installedAt(server)),
    isRebootRequired:
      reports.some(({ kind }) => kind === 'reboot-required') ||
      (node?.annotations[ANNOTATION.rebootRequired] ?? 'false') !== 'false',
    hasReporter: reporters.length > 0,
  };
}

/**
 * A rebooted Node as the readiness gate should see it. It is cordoned until it has passed, and an operator's own
 * taints from before say nothing about the reboot.
 */
export function withoutCordon(node: Node, taintsBefore: readonly string[]): Node {
  const isExpected = (taint: Taint): boolean => taint.key === CORDON_TAINT.key || taintsBefore.includes(taintId(taint));
  return { ...node, unschedulable: false, taints: node.taints.filter((taint) => !isExpected(taint)) };
}

/** Kubernetes' own say that something is wrong with the Node, and have to be gone after a reboot. */
export function operatorTaintsOf(node: Node): string[] {
  return node.taints.filter(({ key }) => !isKubernetesTaint(key)).map(taintId);
}
