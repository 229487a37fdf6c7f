// Collects what the worker wrote to the two APIs, from the proxy's log. One sample of each variant is saved.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { passwordOf } from '../../../../domain/bootstrap/join-token.ts';
import { CREATE, type Rig } from '../../../harness/index.ts';
import { shapeOf } from '../shape.ts';
import { assertPublishable, pathOf } from './files.ts';

function saveSamples<T>(rig: Rig, name: string, samples: T[], variantOf: (sample: T) => unknown) {
  const path = pathOf(`stored/${name}.jsonl`);
  const keyOf = (sample: T) => JSON.stringify(variantOf(sample));
  const saved = existsSync(path) ? readFileSync(path, 'utf8').split('\n').filter(Boolean) : [];
  const known = new Set(saved.map((line) => keyOf(JSON.parse(line))));
  for (const sample of samples) {
    if (known.has(keyOf(sample))) continue;
    known.add(keyOf(sample));
    assertPublishable(name, JSON.stringify(sample), [
      rig.env.HCLOUD_TOKEN,
      rig.agentToken,
      ...(rig.serverToken ? [passwordOf(rig.serverToken)] : []),
    ]);
    appendFileSync(path, `${JSON.stringify(sample)}\n`);
  }
}

/** Which keys a value has, at any depth. Host names differ from run to run, and specs have fixtures of their own. */
function keysOf(value: object) {
  const paths = Object.keys(shapeOf(value)).filter((path) => !/^\.(spec|retired\.[^.]+)\./.test(path));
  return [...new Set(paths.map((path) => path.replace(/sandbox-\w+-[\da-f]{7}/, 'HOST')))].sort();
}

const ours = (map = {}) => Object.entries<string>(map).filter(([key]) => key.startsWith('fleetwright/'));

export function saveStored(rig: Rig) {
  const written = rig.proxy.writes({ api: 'kube' }).flatMap(({ reply }) => reply?.body ?? []);
  const ofKind = (...kinds: string[]) => written.filter(({ kind }) => kinds.includes(kind));

  const leases = ofKind('Lease').map(({ metadata: { namespace, name, labels, annotations }, spec }) => ({
    metadata: { namespace, name, labels, annotations },
    spec,
  }));
  saveSamples(rig, 'leases', leases, ({ metadata: { labels, annotations } }) => {
    const lock = JSON.parse(annotations['fleetwright/lock']);
    return [labels, lock.journal?.stage, keysOf(lock)];
  });

  const files = (key: string) => ofKind('ConfigMap').flatMap(({ data }) => (data[key] ? [JSON.parse(data[key])] : []));
  saveSamples(rig, 'records', files('record.json'), keysOf);
  saveSamples(rig, 'told', files('told.json'), (told) => Object.keys(told).length);

  const annotations = ofKind('Node', 'Deployment')
    .flatMap(({ metadata }) => ours(metadata.annotations))
    .map(([key, text]) => ({ key, text }));
  saveSamples(rig, 'annotations', annotations, ({ key, text }) => {
    const value = /^[[{]/.test(text) ? JSON.parse(text) : {};
    return [key, keysOf(value), value.fenced];
  });

  // Each with the spec and the pins that it was made from.
  const servers = rig.proxy.writes({ api: 'hetzner', path: /^\/servers(\/\d+)?$/ }).flatMap(({ reply }) => {
    const { name, labels } = reply?.body?.server ?? {};
    const order = rig.proxy.requests(CREATE).find(({ body }) => body.name === name)?.body;
    const lease = leases.find(({ metadata }) => metadata.name === `fleetwright-host-${name}`);
    if (!order || !lease) return [];
    const brief = JSON.parse(lease.metadata.annotations['fleetwright/brief']);
    return [{ name, type: order.server_type, location: order.location, labels, brief }];
  });
  saveSamples(rig, 'servers', servers, ({ labels }) =>
    ours(labels)
      .map(([key, value]) => (/uid|replaces/.test(key) ? key : [key, value]))
      .sort(),
  );
}
