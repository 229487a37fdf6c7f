import { setTimeout as sleep } from 'node:timers/promises';
import { type KubeApi, tolerate } from './api.ts';

interface CustomKind {
  group: string;
  kind: string;
  scope: 'Cluster' | 'Namespaced';
  subresources?: { status: object };
}

/** Defines version v1 of a kind that takes any fields, and waits until it is served. */
export async function defineKind(api: KubeApi, { group, kind, scope, subresources }: CustomKind): Promise<void> {
  const singular = kind.toLowerCase();
  const plural = `${singular}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema, subresources }];
  await api.create('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { kind, plural, singular }, versions },
  });
  while ((await api.get(`/apis/${group}/v1/${plural}`).catch(tolerate(404))) === undefined) await sleep(50);
}
