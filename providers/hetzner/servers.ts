import { z } from 'zod';
import { LABEL } from '../../contract/stored/labels.ts';
import { selectorOf } from '../../http/request.ts';
import { untilCancelled } from '../../http/sharing.ts';
import { hasReason } from '../errors.ts';
import type { ServerOrder, Servers } from '../provider.ts';
import type { Api } from './api.ts';
import { booter } from './boot.ts';
import * as wire from './wire.ts';

const POWER_COMMANDS = { on: 'poweron', off: 'poweroff', shutdown: 'shutdown' };

const withId = z.object({ id: z.number() });
const createReply = z.object({ server: withId, action: withId, next_actions: z.array(withId).default([]) });

function bodyOf({ name, location, labels, volumes, network, publicNet, ...order }: ServerOrder): object {
  const isPublic = publicNet.ipv4 || publicNet.ipv6;
  return {
    name,
    server_type: order.type,
    location,
    image: String(order.image),
    labels,
    user_data: order.userData,
    // A create cannot choose the subnet, so such a server is attached afterwards, before its first boot. One without a
    // public address gets its user data over the network, and Hetzner may start it before that is attached.
    start_after_create: isPublic && !network.subnet,
    networks: network.subnet ? [] : [network.id],
    firewalls: isPublic ? order.firewalls.map((firewall) => ({ firewall })) : [],
    ssh_keys: order.sshKeys,
    volumes,
    public_net: { enable_ipv4: publicNet.ipv4, enable_ipv6: publicNet.ipv6 },
    placement_group: order.placementGroup,
  };
}

export function serversApi(api: Api): Servers {
  return {
    get: (id) => untilCancelled(api.session.servers.load(id), api.scope),

    getByName: async (name) => (await api.list('servers', { name }, wire.server))[0],

    async list(cluster) {
      const label_selector = cluster && selectorOf({ [LABEL.cluster]: cluster });
      const servers = await api.list('servers', { label_selector, sort: 'id' }, wire.server);
      if (cluster) api.session.fleetSize = servers.length;
      return servers;
    },

    withLabels: (labels) => api.list('servers', { label_selector: selectorOf(labels), sort: 'id' }, wire.server),

    idOf({ providerId = '' }) {
      const id = /^hcloud:\/\/(\d+)$/.exec(providerId)?.[1];
      return id === undefined ? undefined : Number(id);
    },

    async create(order) {
      const reply = await api.send({ method: 'POST', path: '/servers', body: bodyOf(order) }, createReply);
      return { id: reply.server.id, actions: [reply.action, ...reply.next_actions].map((action) => action.id) };
    },

    booter: (request, write) => booter(api, request, write),

    async setLabels(id, labels) {
      await api.send({ method: 'PUT', path: `/servers/${id}`, body: { labels } }, wire.under('server', wire.named));
    },

    async setFirewall(id, firewall, to) {
      const verb = to === 'applied' ? 'apply_to' : 'remove_from';
      const [path, body] = [
        `/firewalls/${firewall}/actions/${verb}_resources`,
        { [verb]: [{ type: 'server', server: { id } }] },
      ];
      await api.send({ method: 'POST', path, body }, wire.actionsReply).catch((error: unknown) => {
        if (!hasReason(error, 'already-done')) throw error;
      });
    },

    async power(id, to) {
      await api.startAction(`/servers/${id}`, POWER_COMMANDS[to]);
    },

    // Hetzner shows a server as running until its power-off has finished.
    async isPoweringOff({ id, status }) {
      if (status !== 'running') return status === 'stopping';
      return (await api.latestActionsOf(id)).some(
        (each) => each.command === 'stop_server' && each.status === 'running',
      );
    },

    async reboot(id) {
      await api.startAction(`/servers/${id}`, 'reboot');
    },

    // Without user data, Hetzner would run the old again, with its spent token.
    async rebuild(id, { image, userData }) {
      await api.startAction(`/servers/${id}`, 'rebuild', { image: String(image), user_data: userData });
    },

    latestAction: async (id, kind) =>
      (await api.latestActionsOf(id)).find(({ command }) => command === `${kind}_server`),

    delete: (id) => api.delete(`/servers/${id}`),
  };
}
