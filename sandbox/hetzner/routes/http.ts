import type { Context, Hono } from 'hono';
import { z } from 'zod';
import type { Collection } from '../collection.ts';
import { notFound, refuse, validate } from '../errors.ts';
import { labelsSchema } from '../labels.ts';
import type { Action, Resource } from '../types.ts';
import * as wire from '../wire.ts';

/** The gateway has read the body. So every handler is synchronous, and no two requests interleave. */
export interface ApiEnv {
  Bindings: { body: unknown };
}
export type Api = Hono<ApiEnv>;
export type Call = Context<ApiEnv>;

export const idSchema = z.int().positive();
export const nameSchema = z.string().min(1).max(128);

const MAX_USER_DATA_BYTES = 32_768;
export const userDataSchema = z
  .string()
  .refine((text) => Buffer.byteLength(text) <= MAX_USER_DATA_BYTES, 'more than 32 KiB');

export function readBody<T>(c: Call, schema: z.ZodType<T>): T {
  const { body = {} } = c.env;
  if (typeof body !== 'object' || body === null) refuse('json_error', 'the body is not a JSON object');
  return validate(schema, body);
}

export function pathId(c: Call): number {
  const id = c.req.param('id') ?? '';
  return /^\d+$/.test(id) ? Number(id) : notFound('resource');
}

export function started(c: Call, action: Action): Response {
  return c.json({ action: wire.action(action) }, 201);
}

/** Serves a PUT of `name` and `labels`. The labels replace the whole set. */
export function update<T extends Resource>(c: Call, kind: Collection<T>, name: z.ZodType<string> = nameSchema): T {
  const item = kind.require(pathId(c));
  const change = readBody(c, z.object({ name: name.optional(), labels: labelsSchema.optional() }));
  if (change.name !== undefined) kind.assertNameFree(change.name, item);
  return Object.assign(item, change);
}
