// The keys of created clusters, each in a file of the worker's data folder that only its owner can read.

import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { link, mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { Failure } from '../contract/failures.ts';
import { type Credentials, CREDENTIALS_FORMAT } from '../contract/stored/credentials.ts';
import { readStored } from '../contract/stored/read.ts';
import { messageOf } from '../contract/text/words.ts';

export class CredentialStore {
  readonly #dir: string;

  constructor(dataDir: string) {
    this.#dir = resolve(dataDir, 'clusters');
  }

  pathOf(cluster: string): string {
    return join(this.#dir, cluster, 'credentials.json');
  }

  clusters(): string[] {
    return existsSync(this.#dir) ? readdirSync(this.#dir).filter((name) => existsSync(this.pathOf(name))) : [];
  }

  read(cluster: string): Credentials | undefined {
    const path = this.pathOf(cluster);
    return existsSync(path)
      ? readStored(CREDENTIALS_FORMAT.schema, readFileSync(path, 'utf8'), `The file ${path}`)
      : undefined;
  }

  /** Any that are there stay. A link appears whole or not at all, and unlike a rename never replaces a file. */
  async add(cluster: string, credentials: Credentials): Promise<void> {
    const path = this.pathOf(cluster);
    const draft = `${path}.${randomBytes(4).toString('hex')}`;
    try {
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      await writeFile(draft, JSON.stringify(CREDENTIALS_FORMAT.toStored(credentials), null, 2), {
        mode: 0o600,
        flush: true,
      });
      await link(draft, path);
    } catch (error) {
      if (!existsSync(path))
        throw new Failure(
          'AccessDenied',
          `The cluster's keys cannot be stored: ${messageOf(error)}.`,
          'Set FLEETWRIGHT_DATA_DIR to a folder that lasts, and that the worker may write to.',
        );
    } finally {
      await rm(draft, { force: true }).catch(() => undefined);
    }
  }

  /** Before the first server is ordered with them. */
  async markInUse(cluster: string, { id }: Credentials): Promise<void> {
    await writeFile(join(this.#dir, cluster, `in-use-${id}`), '', { flush: true });
  }

  isInUse(cluster: string, { id }: Credentials): boolean {
    return existsSync(join(this.#dir, cluster, `in-use-${id}`));
  }

  /** A snapshot of etcd is of no use without its token, so the file is only renamed. Gives its new name. */
  async retire(cluster: string, { id }: Credentials): Promise<string> {
    const name = join(cluster, `destroyed-${id}.json`);
    await rename(this.pathOf(cluster), join(this.#dir, name));
    return join('clusters', name);
  }
}
