// What a created cluster has beside its hosts, compared with its spec. Creation and converge make the same changes.
import { grouped } from '../../contract/collections.ts';
import { ownNames } from '../../contract/spec/effective.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { digest } from '../../contract/stored/digest.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { HOME_NAMESPACE } from '../../contract/stored/names.ts';
import type { Labels } from '../../contract/values.ts';
import { servesApi } from '../control-plane/access.ts';
import { hasServer, type LoadBalancer } from '../disruption/load-balancers.ts';
import type { Firewall, Server } from '../objects/cloud.ts';
import type { HelmChart, KubeObject } from '../objects/kubernetes.ts';
import { type AddOnInput, wantedCharts, type WantedSecret } from './add-ons.ts';
import { apiRules, hasRules } from './infrastructure.ts';

export type Change = { subject: string; reason: string } & (
  | { is: 'create-firewall' }
  | { is: 'set-rules'; firewall: number }
  | { is: 'create-load-balancer' }
  | { is: 'set-public-interface'; balancer: number }
  | { is: 'add-service'; balancer: number }
  | { is: 'add-target'; balancer: number; server: number }
  | { is: 'put-secret'; wanted: WantedSecret; existing: KubeObject | undefined }
  | { is: 'put-chart'; wanted: Pick<HelmChart, 'name' | 'spec'>; existing: HelmChart | undefined }
);

export function publicInterfaceOf({ api }: Spec): 'enabled' | 'disabled' {
  return api?.loadBalancer === 'public' ? 'enabled' : 'disabled';
}

export function firewallChanges(spec: Spec, firewall: Firewall | undefined): Change[] {
  const subject = `firewall ${ownNames(spec).firewall}`;
  if (!firewall) return [{ is: 'create-firewall', subject, reason: `${subject} is missing` }];
  if (hasRules(firewall, apiRules(spec.api?.allowedRanges ?? []))) return [];
  return [{ is: 'set-rules', firewall: firewall.id, subject, reason: `the rules of ${subject} differ from the spec` }];
}

/** `serving` are the control-plane servers that should get the API's traffic. */
export function balancerChanges(spec: Spec, balancer: LoadBalancer | undefined, serving: readonly Server[]): Change[] {
  const subject = `load balancer ${ownNames(spec).loadBalancer}`;
  if (!balancer) return [{ is: 'create-load-balancer', subject, reason: `${subject} is missing` }];
  const on = { subject, balancer: balancer.id };
  const changes: (Change | false)[] = [
    (balancer.publicIpv4 ? 'enabled' : 'disabled') !== publicInterfaceOf(spec) && {
      ...on,
      is: 'set-public-interface',
      reason: `${subject} is not ${spec.api?.loadBalancer}`,
    },
    !servesApi(balancer) && { ...on, is: 'add-service', reason: `${subject} has no service for the API` },
    ...serving.map(
      ({ id, name }): Change | false =>
        !hasServer(balancer, id) && { ...on, is: 'add-target', server: id, reason: `${subject} lacks ${name}` },
    ),
  ];
  return changes.filter((change) => change !== false);
}

/** Keys that others have added to a Secret stay. */
export function secretChanges(wanted: WantedSecret, existing: (KubeObject & { data: Labels }) | undefined): Change[] {
  if (existing && Object.entries(wanted.data).every(([key, value]) => existing.data[key] === value)) return [];
  const subject = `Secret ${wanted.name}`;
  const reason = `${subject} ${existing ? "differs from the spec or the worker's settings" : 'is missing'}`;
  return [{ is: 'put-secret', wanted, existing, subject, reason }];
}

export function chartChanges(input: AddOnInput): Change[] {
  return wantedCharts(input).flatMap((wanted): Change[] => {
    const existing = input.installed.find(({ name }) => name === wanted.name);
    if (existing && digest(existing.spec) === digest(wanted.spec)) return [];
    const subject = `chart ${wanted.name}`;
    const reason = `${subject} ${existing ? 'differs from the spec' : 'is missing'}`;
    return [{ is: 'put-chart', wanted, existing, subject, reason }];
  });
}

/** Deleting a HelmChart uninstalls its release, and may take its data along. That is left to the operator. */
export function droppedCharts(input: AddOnInput): string[] {
  const wanted = wantedCharts(input).map(({ name }) => name);
  return input.installed
    .filter(({ name, labels }) => labels[LABEL.cluster] === input.spec.name && !wanted.includes(name))
    .map(
      ({ name }) =>
        `Chart ${name} is no longer in the spec, and stays installed until \`kubectl -n ${HOME_NAMESPACE} delete helmchart ${name}\`.`,
    );
}

/** One for each subject, and without the content of any Secret. */
export function summarizeChanges(changes: readonly Change[]): { subject: string; reason: string }[] {
  return [...grouped(changes, ({ subject }) => subject)].map(([subject, some]) => ({
    subject,
    reason: some.map(({ reason }) => reason).join('; '),
  }));
}
