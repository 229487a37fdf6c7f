// The latest specs that were stored, with their image pins. They share the record's ConfigMap, so one write has both.
import { z } from 'zod';
import { extensible, versioned } from './versions.ts';

export const REVISIONS_KEY = 'revisions.json';

const revisionSchema = extensible({
  revision: z.number(),
  at: z.number().optional(),
  by: z.string().optional(),
  message: z.string().optional(),
  /** The first run ID of the run that stored it, by which a retried undo knows that it has been done. */
  run: z.string().optional(),
  /** As written. */
  spec: z.looseObject({ pools: z.record(z.string(), z.looseObject({})) }),
  pins: z.record(z.string(), extensible({ x86: z.number().optional(), arm: z.number().optional() })),
});

/** Oldest first. */
export const REVISIONS_FORMAT = versioned(extensible({ format: z.number(), revisions: z.array(revisionSchema) }), []);

export type Revision = z.output<typeof revisionSchema>;
