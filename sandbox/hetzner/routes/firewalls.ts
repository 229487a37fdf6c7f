import { z } from 'zod';
import type { Cloud } from '../cloud.ts';
import { refuse } from '../errors.ts';
import { assertFirewallsFit, firewallsOf, selects } from '../firewalls.ts';
import { labelsSchema, parseSelector } from '../labels.ts';
import type { Action, Firewall } from '../types.ts';
import * as wire from '../wire.ts';
import { rulesSchema } from './firewall-rules.ts';
import { type Api, idSchema, nameSchema, pathId, readBody, update } from './http.ts';
import { serveReads } from './listing.ts';

const targetSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('server'), server: z.object({ id: idSchema }) }),
  z.object({ type: z.literal('label_selector'), label_selector: z.object({ selector: z.string().min(1) }) }),
]);
const applySchema = z.object({ apply_to: z.array(targetSchema) });
const removeSchema = z.object({ remove_from: z.array(targetSchema) });
const createSchema = z.object({
  name: nameSchema,
  labels: labelsSchema.optional(),
  rules: rulesSchema.default([]),
  apply_to: z.array(targetSchema).default([]),
});

type Target = z.infer<typeof targetSchema>;

export function firewallRoutes(api: Api, cloud: Cloud): void {
  const show = (firewall: Firewall): object => wire.firewall(firewall, cloud);
  serveReads(api, cloud.firewalls, { plural: 'firewalls', show }, cloud.quirks);

  function start(command: string, firewall: Firewall, targets: Target[], applied: boolean): object[] {
    const actions = targets.map((target) =>
      cloud.actions.start({
        command,
        resources: [
          { id: firewall.id, type: 'firewall' },
          ...(target.type === 'server' ? [{ id: target.server.id, type: target.type }] : []),
        ],
        onSuccess: () => {
          if (target.type === 'server') toggle(firewall.servers, target.server.id, applied);
          else toggle(firewall.selectors, target.label_selector.selector, applied);
        },
      }),
    );
    return actions.map(wire.action);
  }

  function setRules({ id }: Firewall, onSuccess?: () => void): Action {
    return cloud.actions.start({ command: 'set_firewall_rules', resources: [{ id, type: 'firewall' }], onSuccess });
  }

  api.post('/firewalls', (c) => {
    const { apply_to: targets, ...wanted } = readBody(c, createSchema);
    const firewall = cloud.addFirewall(wanted);
    try {
      for (const target of targets) checkApply(cloud, firewall, target);
    } catch (error) {
      cloud.firewalls.delete(firewall.id);
      throw error;
    }
    const actions = [wire.action(setRules(firewall)), ...start('apply_firewall', firewall, targets, true)];
    return c.json({ firewall: show(firewall), actions }, 201);
  });

  api.put('/firewalls/:id', (c) => c.json({ firewall: show(update(c, cloud.firewalls)) }));

  api.delete('/firewalls/:id', (c) => {
    const firewall = cloud.firewalls.require(pathId(c));
    // Hetzner does not say whether a selector that matches nothing counts, so a client should not count on it.
    if (firewall.servers.size + firewall.selectors.size > 0) refuse('resource_in_use', 'the firewall is still applied');
    cloud.actions.abort(firewall);
    cloud.firewalls.delete(firewall.id);
    return c.body(null, 204);
  });

  api.post('/firewalls/:id/actions/set_rules', (c) => {
    const firewall = cloud.firewalls.require(pathId(c));
    const { rules } = readBody(c, z.object({ rules: rulesSchema }));
    return c.json({ actions: [wire.action(setRules(firewall, () => (firewall.rules = rules)))] }, 201);
  });

  api.post('/firewalls/:id/actions/apply_to_resources', (c) => {
    const firewall = cloud.firewalls.require(pathId(c));
    const targets = readBody(c, applySchema).apply_to;
    for (const target of targets) checkApply(cloud, firewall, target);
    return c.json({ actions: start('apply_firewall', firewall, targets, true) }, 201);
  });

  api.post('/firewalls/:id/actions/remove_from_resources', (c) => {
    const firewall = cloud.firewalls.require(pathId(c));
    const targets = readBody(c, removeSchema).remove_from;
    for (const target of targets) checkRemove(cloud, firewall, target);
    const applied = targets.filter((target) => isApplied(firewall, target));
    return c.json({ actions: start('remove_firewall', firewall, applied, false) }, 201);
  });
}

function isApplied(firewall: Firewall, target: Target): boolean {
  return target.type === 'server'
    ? firewall.servers.has(target.server.id)
    : firewall.selectors.has(target.label_selector.selector);
}

function checkApply(cloud: Cloud, firewall: Firewall, target: Target): void {
  if (isApplied(firewall, target)) refuse('firewall_already_applied', 'the firewall is applied to that resource');
  if (target.type === 'server') {
    const server = cloud.servers.require(target.server.id);
    assertFirewallsFit([firewall, ...firewallsOf(server, cloud.firewalls.all())], server.primaryIps.length > 0);
  } else {
    parseSelector(target.label_selector.selector);
  }
}

function checkRemove(cloud: Cloud, firewall: Firewall, target: Target): void {
  if (target.type !== 'server' || isApplied(firewall, target)) return;
  if (selects(firewall, cloud.servers.require(target.server.id).labels)) {
    refuse('firewall_managed_by_label_selector', 'the firewall is applied by a label selector');
  }
}

function toggle<T>(set: Set<T>, item: T, present: boolean): void {
  if (present) set.add(item);
  else set.delete(item);
}
