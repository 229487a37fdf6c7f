// The one place where Hetzner's errors are given a meaning.
import { z } from 'zod';
import { own } from '../../contract/collections.ts';
import { ApiError, type Verdict } from '../../http/api-error.ts';
import { ProviderError, type Reason } from '../errors.ts';

const errorBody = z.object({
  error: z.object({
    code: z.string(),
    message: z.string(),
    details: z
      .object({
        fields: z.array(z.object({ name: z.string(), messages: z.array(z.string()).optional() })).optional(),
        limits: z.array(z.object({ name: z.string() })).optional(),
      })
      .nullish()
      .catch(undefined),
  }),
});

const DENIED = ['unauthorized', 'forbidden', 'token_readonly'];
const TRANSIENT = ['conflict', 'locked', 'maintenance', 'rate_limit_exceeded', 'service_error', 'timeout'];

/** A request comes back each second. `RateLimit-Reset` is when all of them are back, up to an hour away. */
const RATE_LIMIT_PAUSE_MS = 3000;

function verdictOf(status: number, code: string): Verdict {
  if (status === 404 && code === 'not_found') return 'absent';
  if (DENIED.includes(code)) return 'denied';
  return status >= 500 || status === 429 || TRANSIENT.includes(code) ? 'transient' : 'refused';
}

const REASONS: Record<string, Reason> = {
  uniqueness_error: 'name-taken',
  resource_limit_exceeded: 'quota',
  placement_group_member_limit_reached: 'group-full',
  resource_unavailable: 'sold-out',
  placement_error: 'sold-out',
  invalid_server_type: 'sold-out',
  no_space_left_in_location: 'sold-out',
  locked: 'busy',
  resource_in_use: 'busy',
  protected: 'protected',
  target_already_defined: 'already-done',
  firewall_already_applied: 'already-done',
  // Removing it is not ours to do: a label selector applied it.
  firewall_managed_by_label_selector: 'already-done',
};

function reasonOf(code: string, message: string): Reason | undefined {
  // A type that is retired, or not offered in the location, has no code of its own.
  const isNotOffered = code === 'invalid_input' && /unsupported location|server.type/i.test(message);
  return isNotOffered ? 'sold-out' : own(REASONS, code);
}

export function hetznerError(what: string, status: number, body: unknown, correlationId?: string): ApiError {
  const retryAfterMs = status === 429 ? RATE_LIMIT_PAUSE_MS : undefined;
  const error = errorBody.safeParse(body).data?.error;
  if (!error)
    return new ApiError('transient', `${what} got HTTP ${status} without an error of the API's own`, { retryAfterMs });
  const particulars = [
    ...(error.details?.fields ?? []).map(({ name, messages = [] }) => [name, ...messages].join(': ')),
    ...(error.details?.limits ?? []).map(({ name }) => name),
    ...(correlationId ? [`correlation ID ${correlationId}`] : []),
  ];
  const message = `${what} got ${status} ${error.code}: ${error.message}${particulars.length > 0 ? ` (${particulars.join('; ')})` : ''}`;
  return new ProviderError(reasonOf(error.code, message), verdictOf(status, error.code), message, {
    code: error.code,
    retryAfterMs,
  });
}
