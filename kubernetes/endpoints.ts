// Which server a request goes to, in a cluster that is reached at its members' own addresses.
import { ApiError } from '../http/api-error.ts';

const MAX_AGE_MS = 60_000;

export class Endpoints {
  readonly #list: () => Promise<string[]>;
  #known: { urls: Promise<string[]>; until: number } | undefined;
  /** Those that have failed or are about to go, the latest last. They are tried only when no other is left. */
  readonly #avoided = new Set<string>();

  /** `list` gives the URLs, best first. */
  constructor(list: () => Promise<string[]>) {
    this.#list = list;
  }

  async current(): Promise<string> {
    if (!this.#known || this.#known.until <= Date.now())
      this.#known = { urls: this.#list(), until: Date.now() + MAX_AGE_MS };
    const urls = await this.#known.urls.catch((error: unknown) => {
      this.#known = undefined;
      throw error;
    });
    for (const url of this.#avoided) if (!urls.includes(url)) this.#avoided.delete(url);
    const url = urls.find((each) => !this.#avoided.has(each)) ?? [...this.#avoided][0];
    if (url) return url;
    this.#known = undefined;
    throw new ApiError('transient', 'Kubernetes: no control-plane server is running');
  }

  avoid(url: string): void {
    this.#avoided.delete(url);
    this.#avoided.add(url);
  }

  /** While every known server fails, the list is read anew sooner, but not each time: that is a request to the provider. */
  async failed(url: string): Promise<void> {
    this.avoid(url);
    const urls = (await this.#known?.urls.catch(() => [])) ?? [];
    if (this.#known && urls.every((each) => this.#avoided.has(each))) this.#known.until -= MAX_AGE_MS / 4;
  }

  forget(): void {
    this.#known = undefined;
  }
}
