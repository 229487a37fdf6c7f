// Takes a drained server out of Hetzner's load balancers, and puts it back if its host returns to service.
import { isDeepStrictEqual } from 'node:util';
import type { LeaveRequest } from '../../contract/activities/retire.ts';
import { present } from '../../contract/lookup.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { capped } from '../../contract/text/words.ts';
import { apiBalancer, servesApi } from '../../domain/control-plane/access.ts';
import {
  DEREGISTERED,
  type Deregistered,
  deregisteredOf,
  deselect,
  hasServer,
  isLastHealthy,
  type LoadBalancer,
  type ServerTarget,
  withLabelsBack,
  wouldTarget,
} from '../../domain/disruption/load-balancers.ts';
import { assertOurHost, ownerLabels } from '../../domain/host/hosts.ts';
import type { Server } from '../../domain/objects/cloud.ts';
import { ApiError, hasVerdict, lookUp } from '../../http/api-error.ts';
import { untilNoConflict } from '../../http/conflict.ts';
import { NODES } from '../../kubernetes/kinds.ts';
import { hasReason } from '../../providers/errors.ts';
import { type HostView, LockedHost } from '../locks/owned.ts';
import { lookUpHost, lookUpNode, lookUpServer } from '../observe/host.ts';
import type { Context } from '../runtime/context.ts';
import { blocked, DONE, type Probe, type ProbeResult, providerPolling } from '../runtime/waiting.ts';

const namesOf = (balancers: readonly LoadBalancer[]): string => capped(balancers.map(({ name }) => name));

/** Warns in a roll's preflight, while the operator can still give the load balancer a selector. */
export async function warnOfLostTargets(context: Context, host: HostView, server: Server): Promise<void> {
  if (server.loadBalancers.length === 0) return;
  const labels = {
    ...host.pool.serverLabels,
    ...ownerLabels(host.identity, host.snapshot.pool),
    [LABEL.state]: 'member',
  };
  const balancers = present(await lookUp(context.provider.loadBalancers.list())) ?? [];
  const entered = isControlPlanePool(host.pool) && apiBalancer(host.spec, balancers);
  for (const { name } of balancers.filter(
    (each) => hasServer(each, server.id) && !wouldTarget(each, labels) && each !== entered,
  )) {
    context.warn(
      `${host.name} is a target of load balancer ${name}, and its replacement will not be. ` +
        "Give the load balancer a label selector target that matches the pool's serverLabels.",
    );
  }
}

function annotate(
  context: Context,
  host: LockedHost,
  change: (before: Deregistered | undefined) => Deregistered | undefined,
): Promise<void> {
  return untilNoConflict(async () => {
    const node = await lookUpNode(context, host);
    const before = node && deregisteredOf(node);
    const after = change(before);
    if (!node || isDeepStrictEqual(after, before)) return;
    const annotations = { [DEREGISTERED]: after ? JSON.stringify(after) : null };
    await host.write(({ kube }) => kube.patch(NODES, node, { metadata: { annotations } }));
  });
}

async function deregister(
  context: Context,
  host: LockedHost,
  server: Server,
  { targets, kept }: { targets: ServerTarget[]; kept: Server['labels'] },
): Promise<void> {
  const labels = Object.fromEntries(Object.entries(server.labels).filter(([key]) => !Object.hasOwn(kept, key)));
  const isNew = (target: ServerTarget, before?: Deregistered): boolean =>
    !before?.targets.some((each) => JSON.stringify(each) === JSON.stringify(target));
  if (targets.length + Object.keys(labels).length === 0) return;
  await annotate(context, host, (before) => ({
    ...before,
    targets: [...(before?.targets ?? []), ...targets.filter((target) => isNew(target, before))],
    labels: { ...before?.labels, ...labels },
  }));
  if (Object.keys(labels).length > 0) await host.writeProvider(({ servers }) => servers.setLabels(server.id, kept));
  // One load balancer that refuses must not keep the server in the others.
  const errors: unknown[] = [];
  for (const target of targets) {
    await host
      .writeProvider(({ loadBalancers }) => loadBalancers.removeTarget(target))
      .catch((error: unknown) => errors.push(error));
  }
  if (errors.length > 0) throw errors[0];
}

/**
 * Fails only for the API's last healthy target. With any other trouble, the health checks find the server off at worst,
 * and the run warns.
 */
export async function leaveLoadBalancers(
  context: Context,
  { host: name, replacement, graceUntil }: LeaveRequest,
): Promise<Probe<null>> {
  const host = await LockedHost.open(context, name);
  const polling = providerPolling(context);
  let firewallSelectors: string[] | undefined;

  const giveUp = (why: string): ProbeResult<null> => {
    context.warn(`${name} may get traffic until the health checks of its load balancers fail. ${why}`);
    return DONE;
  };
  const reported = (why: string): ProbeResult<null> => blocked('ObservationFailed', why, { pollMs: polling().pollMs });

  async function leave(deadline: 'ahead' | 'passed'): Promise<ProbeResult<null>> {
    const [{ server, node }, all] = await Promise.all([
      lookUpHost(context, host),
      context.provider.loadBalancers.list(),
    ]);
    const balancers = all.filter((balancer) => server && hasServer(balancer, server.id));
    if (!server || balancers.length === 0) return DONE;
    assertOurHost(server, node, host);
    const api =
      isControlPlanePool(host.pool) && balancers.find((each) => servesApi(each) && isLastHealthy(each, server.id));
    if (api)
      return blocked('ClusterUnhealthy', `${name} is the last healthy target of the API's load balancer ${api.name}.`, {
        pollMs: polling().pollMs,
      });
    if (!node) return giveUp('It has no Node on which to note what would have to be put back.');
    if (deadline === 'passed') return giveUp(`It was still a target of ${namesOf(balancers)} when time ran out.`);

    const isInGrace = Date.now() < graceUntil;
    const emptied = balancers.filter((balancer) => isLastHealthy(balancer, server.id));
    for (const balancer of balancers) {
      if (!replacement || balancer.forService || hasServer(balancer, replacement.serverId)) continue;
      context.warn(`${replacement.name} is not a target of load balancer ${balancer.name}, as ${name} was. Add it.`);
    }
    if (emptied.length > 0 && replacement && isInGrace) {
      return reported(`${name} is the last healthy target of load balancer ${namesOf(emptied)}.`);
    }
    context.warn(...emptied.map((each) => `${name} was the last healthy target of load balancer ${each.name}.`));

    const selectors = all.flatMap((balancer) => balancer.selectors);
    const hasSelectors = balancers.some((balancer) => balancer.selectors.length > 0);
    if (hasSelectors) firewallSelectors ??= await context.provider.project.firewallSelectors();
    const { kept, stillSelecting } = deselect(server.labels, hasSelectors ? selectors : [], firewallSelectors ?? []);
    const awaited = balancers.filter(({ forService }) => forService && isInGrace);
    const direct = (balancer: LoadBalancer): ServerTarget[] =>
      balancer.serverTargets.filter((target) => target.server === server.id);
    const targets = balancers.filter((balancer) => !awaited.includes(balancer)).flatMap(direct);
    await deregister(context, host, server, { targets, kept });

    const withController = awaited.filter((balancer) => direct(balancer).length > 0);
    if (withController.length > 0) {
      return reported(
        `The cloud controller has not yet taken ${name} out of load balancer ${namesOf(withController)}.`,
      );
    }
    const isStuck = (balancer: LoadBalancer): boolean =>
      direct(balancer).length === 0 && balancer.selectors.some((selector) => stillSelecting.includes(selector));
    if (balancers.every(isStuck)) {
      return giveUp(
        `Load balancer ${namesOf(balancers)} selects it only by labels that fleetwright or a firewall needs. ` +
          "Add a label for the purpose to the pool's serverLabels, and to the selector.",
      );
    }
    return blocked('ObservationFailed', `${name} is leaving load balancer ${namesOf(balancers)}.`, polling());
  }

  return (deadline) =>
    leave(deadline).catch((error: unknown) => {
      if (!(error instanceof ApiError)) throw error;
      return deadline === 'passed' || error.verdict === 'denied'
        ? giveUp(error.message)
        : blocked('ObservationFailed', error.message, polling());
    });
}

/** Undoes `leaveLoadBalancers`. Until it is done, the Node's annotation brings each converge back to it. */
export function rejoinLoadBalancers(context: Context, host: LockedHost): Probe<null> {
  const polling = providerPolling(context);
  return async () => {
    const node = await lookUpNode(context, host);
    const noted = node && deregisteredOf(node);
    if (!noted) return DONE;
    const server = await lookUpServer(context, host);
    if (server && !(await putBack(context, host, server, noted)))
      return blocked('ObservationFailed', `${host.name} is not back in its load balancers yet.`, polling());
    await annotate(context, host, () => undefined);
    return DONE;
  };
}

/** Gives whether every target is back. If not, the provider is still adding one. */
async function putBack(context: Context, host: LockedHost, server: Server, noted: Deregistered): Promise<boolean> {
  assertOurHost(server, undefined, host);
  const labels = withLabelsBack(server.labels, noted);
  if (!isDeepStrictEqual(labels, server.labels)) {
    await host.writeProvider(({ servers }) => servers.setLabels(server.id, labels));
  }
  let isComplete = true;
  for (const balancer of noted.targets.length > 0 ? await context.provider.loadBalancers.list() : []) {
    const missing = noted.targets.find(
      ({ loadBalancer, server: id, ipv6 }) =>
        loadBalancer === balancer.id &&
        id === server.id &&
        !balancer.serverTargets.some((each) => each.server === id && each.ipv6 === ipv6),
    );
    if (!missing) continue;
    try {
      await host.writeProvider(({ loadBalancers }) => loadBalancers.addTarget(missing));
      isComplete = false;
    } catch (error) {
      if (hasReason(error, 'busy')) isComplete = false;
      else if (!hasVerdict(error, 'refused', 'absent')) throw error;
      else if (!hasReason(error, 'already-done')) {
        context.warn(`${host.name} could not be put back into load balancer ${balancer.name}: ${error.message}`);
      }
    }
  }
  return isComplete;
}
