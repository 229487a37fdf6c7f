// A restart lists its hosts once. Each leaves the list when the world shows it done, so none is done twice.
import { own } from '../../contract/collections.ts';
import type { Restart } from '../../contract/stored/record.ts';
import type { RestartMethod } from '../../contract/values.ts';
import type { BootState } from '../host/boot.ts';
import { type Host, installedAt } from '../host/hosts.ts';
import type { Server } from '../objects/cloud.ts';
import type { Node } from '../objects/kubernetes.ts';

interface Subject {
  server: Server;
  node: Node | undefined;
}

/** Changes when the host is rebooted or rebuilt. One that is replaced no longer exists. Undefined if it cannot be seen. */
function markOf({ server, node }: Subject, by: RestartMethod): string | undefined {
  if (by === 'reboot') return node?.bootId;
  return by === 'rebuild' ? String(installedAt(server)) : '';
}

export function newRestart(
  hosts: readonly (Subject & { name: string; boot: BootState })[],
  { olderThan, ...request }: Omit<Restart, 'hosts'> & { olderThan: number | undefined },
): Restart | undefined {
  const { by, at } = request;
  const chosen = hosts.filter(
    ({ server, boot }) => olderThan === undefined || at - (by === 'reboot' ? boot.at : installedAt(server)) > olderThan,
  );
  const marks = chosen.map((host) => [host.name, markOf(host, by) ?? ''] as const);
  return marks.length > 0 ? { ...request, hosts: Object.fromEntries(marks) } : undefined;
}

export function awaitsRestart(restart: Restart | undefined, host: Subject & { name: string }): boolean {
  const mark = restart && own(restart.hosts, host.name);
  return restart !== undefined && mark !== undefined && (markOf(host, restart.by) ?? mark) === mark;
}

/** Undefined once every host is done. One that cannot be looked up stays. */
export function remainingRestart(restart: Restart | undefined, hosts: readonly Host[]): Restart | undefined {
  if (!restart) return undefined;
  const left = hosts.filter(({ name, server, node }) =>
    server.is === 'present' ? awaitsRestart(restart, { name, server: server.value, node }) : server.is === 'unknown',
  );
  const names = new Set(left.map(({ name }) => name));
  const marks = Object.entries(restart.hosts).filter(([name]) => names.has(name));
  return marks.length > 0 ? { ...restart, hosts: Object.fromEntries(marks) } : undefined;
}
