import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { inject } from 'vitest';
import type { Plane } from './suite.ts';

async function ask<T>(path: string) {
  const [response] = (await once(get(`${inject('suiteUrl')}/${path}`, { agent: false }), 'response')) as [
    IncomingMessage,
  ];
  const [line] = await once(
    createInterface({ input: response }).on('error', () => {}),
    'line',
  );
  if (response.statusCode !== 200) throw new Error(JSON.parse(line));
  return { answer: JSON.parse(line) as T, hangUp: () => response.destroy() };
}

export async function leasePlane() {
  const { answer, hangUp } = await ask<Plane>('lease');
  return { plane: answer, release: hangUp };
}

export async function leaseNamespace() {
  const { answer, hangUp } = await ask<Plane['temporal']>('lease-namespace');
  return { temporal: answer, release: hangUp };
}

export async function toolsFolder() {
  return (await ask<string>('tools')).answer;
}

let built: Promise<unknown> | undefined;

/** Brings dist/ up to date. */
export async function build() {
  await (built ??= ask('build'));
}

export async function restartApiServer(plane: Plane) {
  await ask(`restart-api-server/${plane.id}`);
}
