// A freeze in the record, or a hold on a Node.
import { z } from 'zod';
import { extensible } from './versions.ts';

/** Any time that a `Date` can have. */
const time = z.number().min(0).max(8.64e15);

export const restrictionSchema = extensible({
  by: z.string(),
  at: time,
  message: z.string().optional(),
  until: time.optional(),
});
