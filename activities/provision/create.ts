// Creates a host's server, trying each type and location of its pool in turn. It never makes a second.
import type { Steps } from '../../contract/activities/index.ts';
import type { OrderResult } from '../../contract/activities/provision.ts';
import { Failure } from '../../contract/failures.ts';
import { digest } from '../../contract/stored/digest.ts';
import { candidatesFor, noServerFor } from '../../domain/pool/placement.ts';
import { LockedHost } from '../locks/owned.ts';
import { lookUpServer } from '../observe/host.ts';
import type { Context } from '../runtime/context.ts';
import { recordFound } from './adopt.ts';
import { order } from './order.ts';

export const CREATE_FAILURES = { quota: 'QuotaExceeded', denied: 'AccessDenied', invalid: 'InvalidSpec' } as const;

/** `onlyIn` is the one location in which a replacement is of use. */
export async function orderServer(
  context: Context,
  { host: name, onlyIn }: Steps['orderServer']['args'],
): Promise<OrderResult> {
  const host = await LockedHost.open(context, name);
  const { pool, snapshot, journal } = host;
  // An earlier attempt of this activity may have got further than the workflow knows.
  const unanswered = journal.stage === 'creating' ? journal.candidate : undefined;
  if (!['named', 'preparing', 'creating'].includes(journal.stage)) return { is: 'exists' };
  if (journal.stage === 'creating' && (await findCreated(context, host))) return { is: 'exists' };

  const { candidates, skipped, overLimit } = candidatesFor({
    serverTypes: snapshot.purchase ? [snapshot.purchase.type] : pool.serverTypes,
    locations: onlyIn ? [onlyIn] : snapshot.locations,
    catalogue: await context.provider.project.serverTypes(),
    images: snapshot.images,
    overLimit: snapshot.overLimit,
    now: Date.now(),
  });
  // A create that had no answer is repeated as it was, until the provider gives a clear one.
  const queue = unanswered
    ? [unanswered, ...candidates.filter((each) => digest(each) !== digest(unanswered))]
    : candidates;
  if (!unanswered) await host.record({ is: 'preparing' });

  const tried: string[] = [];
  for (const candidate of queue) {
    const outcome = await order(context, host, candidate);
    if (outcome.is === 'accepted') return { is: 'created', serverId: outcome.serverId };
    // Hetzner may check its stock before the name, so no refusal proves that the earlier create made nothing.
    if ((unanswered || outcome.is === 'name-taken') && (await findCreated(context, host))) return { is: 'exists' };
    await host.record({ is: 'preparing' });
    if (outcome.is === 'name-taken') return { is: 'name-taken' };
    if (outcome.is !== 'sold-out')
      throw new Failure(CREATE_FAILURES[outcome.is], `${name} was not created. ${outcome.message}`);
    tried.push(`${candidate.type} in ${candidate.location} (sold out)`);
  }
  throw noServerFor(snapshot.pool, [...tried, ...skipped], overLimit);
}

async function findCreated(context: Context, host: LockedHost): Promise<boolean> {
  const server = await lookUpServer(context, host);
  if (server) await recordFound(context, host, server.id);
  return server !== undefined;
}
