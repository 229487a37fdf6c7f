import { selectorOf } from '../../http/request.ts';
import { hasReason } from '../errors.ts';
import type { PlacementGroups } from '../provider.ts';
import type { Api } from './api.ts';
import * as wire from './wire.ts';

const MOST_SERVERS = 10;

export function placementGroupsApi(api: Api): PlacementGroups {
  const list: PlacementGroups['list'] = (labels) =>
    api.list('placement_groups', { label_selector: selectorOf(labels), sort: 'id' }, wire.placementGroup);
  return {
    list,

    async findOrCreate({ namePrefix, labels, full }, write) {
      const taken = new Set<string>();
      for (;;) {
        const groups = await list(labels);
        const open = groups.find(({ id, servers }) => servers.length < MOST_SERVERS && !full.has(id));
        if (open) return { is: 'found', id: open.id, name: open.name };
        for (const group of groups) taken.add(group.name);
        let number = 1;
        while (taken.has(`${namePrefix}-${number}`)) number++;
        const name = `${namePrefix}-${number}`;
        const request = { method: 'POST', path: '/placement_groups', body: { name, labels, type: 'spread' } } as const;
        try {
          const { id } = await write((scope) =>
            api.within(scope).send(request, wire.under('placement_group', wire.named)),
          );
          return { is: 'created', id, name };
        } catch (error) {
          // A concurrent create was first, and the next list has its group; or the name is somebody else's.
          if (!hasReason(error, 'name-taken')) throw error;
          taken.add(name);
        }
      }
    },

    async setLabels(id, labels) {
      const request = { method: 'PUT', path: `/placement_groups/${id}`, body: { labels } } as const;
      await api.send(request, wire.under('placement_group', wire.named));
    },

    delete: (id) => api.delete(`/placement_groups/${id}`),
  };
}
