// What every provider has to do for fleetwright's rules to hold. A provider's own test file calls this.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { refusalOf } from '../../providers/errors.ts';
import type { Provider, ServerOrder } from '../../providers/provider.ts';
import { until } from '../harness/until.ts';

interface Subject {
  provider: Provider;
  /** One that the provider accepts, with `fleetwright/cluster: c` among its labels. */
  order: ServerOrder;
  /** From now on, the API does the work of a request and its reply is lost. Gives the function that ends this. */
  loseReplies(): () => void;
}

const unguarded = (write) => write({});

export function conformsAsProvider(subject: () => Subject) {
  async function boot(order = subject().order) {
    const { servers } = subject().provider;
    const { id, actions } = await servers.create(order);
    const advance = servers.booter({ id, actions, network: order.network, lookUp: () => servers.get(id) }, unguarded);
    let progress = await advance('absent');
    for (; progress.is === 'starting'; progress = await advance('absent')) await sleep(10);
    expect(progress).toEqual({ is: 'started' });
    return id;
  }

  async function remove(id: number) {
    const { servers } = subject().provider;
    await servers.delete(id);
    await until(async () => (await servers.get(id)) === undefined);
  }

  test('a created server runs in its network, and is found by ID, name, label and provider ID', async () => {
    const { provider, order } = subject();
    const id = await boot();
    const server = await provider.servers.get(id);
    expect(server).toMatchObject({
      status: 'running',
      labels: order.labels,
      privateNets: [{ network: order.network.id }],
    });
    expect(await provider.servers.getByName(order.name)).toEqual(server);
    expect(await provider.servers.list('c')).toEqual([server]);
    expect(await provider.servers.list('another')).toEqual([]);
    expect(provider.servers.idOf(server!)).toBe(id);
    expect(provider.servers.idOf({ providerId: `elsewhere://${id}` })).toBeUndefined();
  });

  test('a create that is repeated after a lost reply makes one server', async () => {
    const { provider, order, loseReplies } = subject();
    const recover = loseReplies();
    expect(await provider.servers.create(order).catch(refusalOf)).toBeUndefined();
    recover();
    expect(await provider.servers.create(order).catch(refusalOf)).toBe('name-taken');
    expect(await provider.servers.list('c')).toHaveLength(1);
  });

  test('the ID of a deleted server never matches a later one, not even of the same name', async () => {
    const { servers } = subject().provider;
    const first = await boot();
    await remove(first);
    const second = await boot();
    expect(await servers.get(first)).toBeUndefined();
    await servers.delete(first);
    expect(await servers.get(second)).toMatchObject({ status: 'running' });
  });

  test('a rebuild whose reply is lost shows as an action, and keeps the server and its addresses', async () => {
    const { provider, order, loseReplies } = subject();
    const { servers } = provider;
    const id = await boot();
    const { privateNets, publicIpv4 } = (await servers.get(id))!;
    expect(await servers.latestAction(id, 'rebuild')).toBeUndefined();
    const recover = loseReplies();
    await expect(servers.rebuild(id, order)).rejects.toThrow();
    recover();
    await until(async () => (await servers.latestAction(id, 'rebuild'))!.status === 'success');
    expect(await servers.latestAction(id, 'reboot')).toBeUndefined();
    expect(await servers.get(id)).toMatchObject({ privateNets, publicIpv4 });
  });

  test('a look-up without an answer fails, and is never absent', async () => {
    const { provider, order, loseReplies } = subject();
    const id = await boot();
    loseReplies();
    await expect(provider.servers.get(id)).rejects.toMatchObject({ verdict: 'transient' });
    await expect(provider.servers.getByName(order.name)).rejects.toMatchObject({ verdict: 'transient' });
    await expect(provider.servers.list('c')).rejects.toMatchObject({ verdict: 'transient' });
  });

  test("a server's volume outlives it", async () => {
    const { provider, order } = subject();
    const wanted = { name: 'data', size: 10, location: order.location, format: 'ext4', labels: order.labels };
    const { volume, untilFormatted } = await provider.volumes.create(wanted, unguarded);
    await untilFormatted();
    const id = await boot({ ...order, volumes: [volume.id] });
    expect(await provider.volumes.list(order.labels)).toMatchObject([{ id: volume.id, attachedTo: id }]);
    await remove(id);
    expect(await provider.volumes.list(order.labels)).toMatchObject([{ id: volume.id, attachedTo: undefined }]);
  });
}
