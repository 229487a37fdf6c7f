import type { Server } from '../../sandbox/hetzner/index.ts';

export type Api = 'hetzner' | 'kube';

/** One request of the worker, and what became of it. */
export interface Exchange {
  api: Api;
  method: string;
  /** Without the query, and without Hetzner's `/v1`. */
  path: string;
  query: URLSearchParams;
  /** Parsed if it is JSON. */
  body: unknown;
  time: number;
  /** Known of a worker that has loaded faults/name-steps.mjs. */
  activity?: { type: string; id: string; attempt: number };
  /** In an empty project: the server whose port 6443 got this request for Kubernetes. */
  server?: Server;
  /** What the worker was told. Undefined as long as it was told nothing. */
  status?: number;
  /** What the API itself answered, if it was asked. A watch has no body here. */
  reply?: { status: number; body: unknown };
  /** The effect of the rule that caught it. */
  fault?: Effect;
}

export interface Match {
  api?: Api;
  method?: string;
  /** Text has to equal the path. */
  path?: string | RegExp;
  when?: (exchange: Exchange) => boolean;
}

export type Effect =
  /**
   * With no more than `api` to match, the port closes until the rule is lifted. A narrower rule has to read the
   * request, so it hangs up instead.
   */
  | 'refuse'
  | 'reset'
  /** Never forwarded and never answered; the connection drops when the rule is lifted. */
  | 'hang'
  /** The API does the work, and the worker gets a reset. */
  | 'lose-reply'
  /** A 404 page, as from a proxy in between. */
  | 'html-404'
  /** In the API's own error format. */
  | number
  | { status: number; body: unknown; headers?: Record<string, string> }
  /** `before` holds the request until it resolves; `after` holds the reply. */
  | { before?: (exchange: Exchange) => unknown; after?: (exchange: Exchange) => unknown };

export interface Rule extends Match {
  effect: Effect;
  /** Begin with this match, counted from 1. */
  nth?: number;
  /** Default: once if `nth` is given, and otherwise until lifted. */
  times?: number;
}

export function matches({ api, method, path, when }: Match, exchange: Exchange) {
  return (
    (api ?? exchange.api) === exchange.api &&
    (method ?? exchange.method) === exchange.method &&
    (path instanceof RegExp ? exchange.path.search(path) >= 0 : (path ?? exchange.path) === exchange.path) &&
    (!when || when(exchange))
  );
}

/** A rule in force. */
export class Fault {
  /** The requests that it caught. */
  readonly hits: Exchange[] = [];
  /** Resolves with the first of them. */
  readonly hit: Promise<Exchange>;
  readonly lifted: Promise<void>;
  lift!: () => void;
  active = true;
  #onHit!: (exchange: Exchange) => void;
  #seen = 0;

  constructor(readonly rule: Rule) {
    this.hit = new Promise((resolve) => (this.#onHit = resolve));
    this.lifted = new Promise((resolve) => {
      this.lift = () => {
        this.active = false;
        resolve();
      };
    });
  }

  closesPortOf(api: Api) {
    const { effect, api: only = api, ...narrowing } = this.rule;
    return this.active && effect === 'refuse' && only === api && Object.keys(narrowing).length === 0;
  }

  catches(exchange: Exchange) {
    const { nth, times = nth === undefined ? Infinity : 1 } = this.rule;
    if (!this.active || !matches(this.rule, exchange)) return false;
    if (++this.#seen < (nth ?? 1) || this.hits.length >= times) return false;
    this.hits.push(exchange);
    this.#onHit(exchange);
    return true;
  }
}

const HETZNER_CODES: Record<number, string> = {
  401: 'unauthorized',
  403: 'forbidden',
  404: 'not_found',
  409: 'conflict',
  423: 'locked',
  429: 'rate_limit_exceeded',
  503: 'unavailable',
};
const KUBE_REASONS: Record<number, string> = {
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'NotFound',
  409: 'Conflict',
  429: 'TooManyRequests',
  503: 'ServiceUnavailable',
};

/** The reply that an effect gives in the API's stead, if it gives one. */
export function cannedReply(api: Api, effect: Effect | undefined) {
  if (effect === 'html-404') {
    return { status: 404, headers: { 'content-type': 'text/html' }, body: '<html><h1>404 Not Found</h1></html>' };
  }
  if (typeof effect !== 'number') return typeof effect === 'object' && 'status' in effect ? effect : undefined;

  const message = `injected ${effect}`;
  const reason = KUBE_REASONS[effect] ?? 'InternalError';
  const body =
    api === 'hetzner'
      ? { error: { code: HETZNER_CODES[effect] ?? 'server_error', message, details: null } }
      : { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure', message, reason, code: effect };
  const headers: Record<string, string> = api === 'kube' && effect === 429 ? { 'retry-after': '1' } : {};
  return { status: effect, headers, body };
}
