// Asks the API server about every right that the worker uses.
import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { effectiveSpec } from '../../contract/spec/effective.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { capped, counted } from '../../contract/text/words.ts';
import {
  describeRight,
  gateRight,
  grantCommands,
  hookRights,
  isForControlPlane,
  isOptional,
  type Right,
  rightsIn,
  WORKER_USER,
} from '../../domain/rights.ts';
import { hasCode, hasVerdict } from '../../http/api-error.ts';
import type { Kube } from '../../kubernetes/kube.ts';
import { RBAC_FILE } from '../package-files.ts';
import { failed, type Finding, ok, warning } from './finding.ts';

export const APPLY_RBAC = `kubectl apply -f ${RBAC_FILE}`;
const AT_ONCE = 8;

/** Any user who is authenticated may ask this. Kubernetes before 1.28 does not know the question. */
export async function whoAmI(kube: Kube): Promise<string> {
  const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
  const reply = z.object({ status: z.object({ userInfo: z.object({ username: z.string() }) }) });
  try {
    return (await kube.send({ method: 'POST', path, body: {} }, reply)).status.userInfo.username;
  } catch (error) {
    if (hasVerdict(error, 'refused')) return "the kubeconfig's user";
    throw error;
  }
}

async function missingOf(kube: Kube, rights: readonly Right[]): Promise<Right[]> {
  const missing: Right[] = [];
  for (let start = 0; start < rights.length; start += AT_ONCE) {
    const reviews = rights.slice(start, start + AT_ONCE).map(async (right) => ((await kube.may(right)) ? [] : [right]));
    missing.push(...(await Promise.all(reviews)).flat());
  }
  return missing;
}

/** An `available` gate reads what the shipped role covers. */
async function gateRights(kube: Kube, spec: Spec): Promise<{ rights: Right[]; unserved: string[] }> {
  const [rights, unserved] = [[] as Right[], new Set<string>()];
  for (const gate of Object.values(spec.pools).flatMap(({ gates }) => gates)) {
    if (gate.check === 'available') continue;
    try {
      rights.push(gateRight(gate, (await kube.discover(gate.apiVersion, gate.kind)).plural));
    } catch (error) {
      // A group that is not served gets a bare 404 page, which the adapter cannot tell from a proxy's.
      if (!hasVerdict(error, 'refused') && !hasCode(error, 'HTTP 404')) throw error;
      unserved.add(`${gate.kind} of ${gate.apiVersion}`);
    }
  }
  return { rights, unserved: [...unserved] };
}

export async function checkRights(kube: Kube, user: string, given: Spec | undefined): Promise<Finding[]> {
  const spec = given && effectiveSpec(given);
  const canDoWithout = (right: Right): boolean =>
    isOptional(right) || (isForControlPlane(right) && !spec?.controlPlane);
  const shipped = rightsIn(await readFile(RBAC_FILE, 'utf8'));
  const gates = spec ? await gateRights(kube, spec) : { rights: [], unserved: [] };
  const needed = [...gates.rights, ...(spec ? hookRights(spec, shipped) : [])];
  const extra = [...new Map(needed.map((right) => [describeRight(right), right])).values()];
  const [lacksShipped, lacksExtra] = [await missingOf(kube, shipped), await missingOf(kube, extra)];
  const mayNot = (rights: Right[]): string => `${user} may not ${capped(rights.map(describeRight), 12)}`;
  const findings = [
    lacksShipped.length > 0 &&
      (lacksShipped.every(canDoWithout)
        ? warning('rights', `${mayNot(lacksShipped)}. Runs work without that, and foresee less.`, APPLY_RBAC)
        : failed('rights', `${mayNot(lacksShipped)}.`, APPLY_RBAC)),
    lacksExtra.length > 0 &&
      failed('rights', `${mayNot(lacksExtra)}, which the spec's gates and hooks need.`, ...grantCommands(lacksExtra)),
    gates.unserved.length > 0 &&
      failed(
        'rights',
        `The cluster does not serve ${capped(gates.unserved)}, so a gate could never open.`,
        "Correct the gate's apiVersion and kind, or take it out.",
      ),
    lacksShipped.length + lacksExtra.length === 0 &&
      ok('rights', `${user} has all ${counted(shipped.length + extra.length, 'right')} that the worker needs.`),
    user !== WORKER_USER &&
      warning(
        'rights',
        `These are the rights of ${user}. A worker with another kubeconfig has other rights.`,
        'To check that one, run `fleetwright doctor` where it runs, or with its KUBECONFIG.',
      ),
  ];
  return findings.filter((finding) => finding !== false);
}
