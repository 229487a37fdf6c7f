import { selectorOf } from '../../http/request.ts';
import type { DiskImages } from '../provider.ts';
import type { Api } from './api.ts';
import * as wire from './wire.ts';

export function diskImagesApi(api: Api): DiskImages {
  return {
    list: (labels) =>
      api.list('images', { type: 'snapshot', label_selector: selectorOf(labels), sort: 'id' }, wire.image),
    async create(server, image) {
      await api.startAction(`/servers/${server}`, 'create_image', { type: 'snapshot', ...image });
    },
    delete: (id) => api.delete(`/images/${id}`),
  };
}
