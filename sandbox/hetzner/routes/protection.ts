import { z } from 'zod';
import type { Cloud } from '../cloud.ts';
import { refuse } from '../errors.ts';
import type { Action, Protection } from '../types.ts';
import { type Api, type Call, readBody, started } from './http.ts';

interface Protectable {
  id: number;
  protection: Protection;
}

const protectionSchema = z.object({ delete: z.boolean().optional() });

/** Adds `POST /things/{id}/actions/change_protection`. */
export function serveProtection(
  api: Api,
  { actions }: Cloud,
  type: Action['resources'][number]['type'],
  find: (c: Call) => Protectable,
): void {
  api.post(`/${type}s/:id/actions/change_protection`, (c) => {
    const item = find(c);
    actions.assertIdle(item);
    const change = readBody(c, protectionSchema);
    const onSuccess = (): void => void Object.assign(item.protection, change);
    return started(c, actions.start({ command: 'change_protection', resources: [{ id: item.id, type }], onSuccess }));
  });
}

export function assertUnprotected({ protection }: Protectable, kind: string): void {
  if (protection.delete) refuse('protected', `the ${kind} is protected from deletion`);
}
