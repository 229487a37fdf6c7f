import { randomBytes } from 'node:crypto';
import type { Socket } from 'node:net';
import type { Cloud } from './cloud.ts';
import { ApiError } from './errors.ts';
import type { FaultEffect, Faults } from './faults.ts';
import { createApi } from './routes/index.ts';
import type { LoggedRequest } from './types.ts';

interface GatewayOptions {
  token: string;
  readOnlyToken: string;
  cloud: Cloud;
  faults: Faults;
  requests: LoggedRequest[];
}

type Gateway = (request: Request, socket: Socket) => Promise<Response>;

/** What stands before the routes: the request log, injected faults, the rate limit and authentication. */
export function createGateway({ token, readOnlyToken, cloud, faults, requests }: GatewayOptions): Gateway {
  const api = createApi(cloud, faults);

  async function serve(request: Request, { body, query }: LoggedRequest): Promise<Response> {
    if (!cloud.rateLimit.take()) return new ApiError('rate_limit_exceeded', 'rate limit exceeded').toResponse();
    const authorization = request.headers.get('Authorization');
    if (authorization === `Bearer ${readOnlyToken}`) {
      if (request.method !== 'GET') return new ApiError('token_readonly', 'the token is read-only').toResponse();
    } else if (authorization !== `Bearer ${token}`) {
      return new ApiError('unauthorized', 'unable to authenticate').toResponse();
    }
    if (Object.keys(query).some((key) => key.includes('['))) {
      return new ApiError('invalid_input', 'array parameters repeat the bare key').toResponse();
    }
    return api.fetch(request, { body });
  }

  function withApiHeaders(response: Response): Response {
    for (const [name, value] of Object.entries(cloud.rateLimit.headers())) response.headers.set(name, String(value));
    response.headers.set('X-Correlation-Id', randomBytes(8).toString('hex'));
    return response;
  }

  async function answer(
    request: Request,
    entry: LoggedRequest,
    socket: Socket,
    effect?: FaultEffect,
  ): Promise<Response> {
    switch (effect?.kind) {
      case undefined:
        return withApiHeaders(await serve(request, entry));
      case 'error':
        return withApiHeaders(new ApiError(effect.code, effect.message ?? 'injected fault').toResponse(effect.status));
      case 'html':
        return new Response(`<html><body><h1>${effect.status}</h1></body></html>`, {
          status: effect.status,
          headers: { 'Content-Type': 'text/html' },
        });
      case 'hang':
        return silence();
      case 'reset':
        return reset(socket);
      case 'lost-reply':
        await serve(request, entry);
        return reset(socket);
    }
  }

  return async (request, socket) => {
    const entry = await describe(request);
    requests.push(entry);
    const response = await answer(request, entry, socket, faults.takeRequestFault(entry.method, entry.path));
    entry.status = response.status;
    return response;
  };
}

/** Never settles. Nothing holds the promise, so it is collected with the connection. */
function silence(): Promise<never> {
  return new Promise(() => undefined);
}

function reset(socket: Socket): Promise<never> {
  if (!socket.destroyed) socket.resetAndDestroy();
  return silence();
}

async function describe(request: Request): Promise<LoggedRequest> {
  const { pathname, searchParams } = new URL(request.url);
  const body = parseBody(await request.text());
  return {
    time: new Date(),
    method: request.method,
    path: pathname.slice('/v1'.length),
    query: Object.fromEntries([...searchParams.keys()].map((key) => [key, searchParams.getAll(key)])),
    body,
    status: null,
  };
}

function parseBody(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text === '' ? undefined : text;
  }
}
