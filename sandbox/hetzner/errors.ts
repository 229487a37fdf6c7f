import type { z } from 'zod';

/** The codes whose status is not 422. */
const STATUS_BY_CODE: Record<string, number> = {
  json_error: 400,
  unauthorized: 401,
  token_readonly: 401,
  resource_limit_exceeded: 403,
  not_found: 404,
  method_not_allowed: 405,
  uniqueness_error: 409,
  deprecated_api_endpoint: 410,
  resource_unavailable: 412,
  primary_ip_version_mismatch: 412,
  source_port_already_used: 412,
  locked: 423,
  protected: 423,
  rate_limit_exceeded: 429,
  server_error: 500,
};

/** A refusal, as the API words it. The in-process methods throw it too. */
export class ApiError extends Error {
  readonly code: string;
  readonly details: object | null;

  constructor(code: string, message: string, details: object | null = null) {
    super(message);
    this.code = code;
    this.details = details;
  }

  toResponse(status = STATUS_BY_CODE[this.code] ?? 422): Response {
    return Response.json({ error: { code: this.code, message: this.message, details: this.details } }, { status });
  }
}

export function refuse(code: string, message: string, details?: object): never {
  throw new ApiError(code, message, details);
}

export function notFound(kind: string): never {
  refuse('not_found', `${kind} not found`);
}

export function invalid(field: string, message: string): never {
  refuse('invalid_input', `${message} (field '${field}')`, { fields: [{ name: field, messages: [message] }] });
}

export function limitExceeded(name: string): never {
  refuse('resource_limit_exceeded', `${name.replaceAll('_', ' ')} exceeded`, { limits: [{ name }] });
}

export function endpointRemoved(): never {
  refuse('deprecated_api_endpoint', 'this endpoint was removed', {
    announcement: 'https://docs.hetzner.cloud/changelog',
  });
}

export function validate<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const fields = result.error.issues.map(({ path, message }) => ({ name: path.join('.'), messages: [message] }));
  refuse('invalid_input', `invalid input in ${fields.map(({ name }) => `field '${name}'`).join(', ')}`, { fields });
}
