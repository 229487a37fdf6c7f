// The demo's output and checks: headings, real commands, and claims that it verifies.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Fleetwright } from '../../client/index.ts';
import type { EmptySandbox } from '../../sandbox/sandbox.ts';
import { CommandError, EXIT } from '../errors.ts';
import { paint } from '../output.ts';
import { MAIN } from '../package-files.ts';
import type { Served } from '../served-sandbox.ts';

const SETTLE_MS = 45_000;

export interface Narration {
  tell: (text: string) => void;
  showsResultsOn: NodeJS.WriteStream;
}

export class Stage {
  readonly sandbox: EmptySandbox;
  readonly client: Fleetwright;
  /** Those that have been verified. */
  readonly claims: string[] = [];
  readonly #served: Served<EmptySandbox>;
  readonly #voice: Narration;
  #scenes = 0;

  constructor(served: Served<EmptySandbox>, voice: Narration) {
    this.sandbox = served.sandbox;
    this.client = served.client;
    this.#served = served;
    this.#voice = voice;
  }

  scene(title: string): void {
    this.tell(paint('bold', `\n${++this.#scenes}. ${title}`));
  }

  tell(text: string): void {
    this.#voice.tell(text);
  }

  /** Runs the command as an operator would, in a process of its own. */
  async fleetwright(line: string, expectedExit: number = EXIT.success): Promise<void> {
    const { env, interrupted } = this.#served;
    interrupted.throwIfAborted();
    this.tell(paint('cyan', `$ fleetwright ${line}`));
    const child = spawn(process.execPath, [MAIN, ...line.split(' ')], {
      cwd: this.sandbox.dir,
      env,
      stdio: ['ignore', this.#voice.showsResultsOn, process.stderr],
      // Detached, so that Ctrl-C does not reach it. It would say how to follow a run whose sandbox is about to stop.
      detached: true,
      signal: interrupted,
      killSignal: 'SIGKILL',
    });
    const [code] = (await once(child, 'exit')) as [number | null];
    if (code !== expectedExit)
      throw this.#disproved(`\`fleetwright ${line}\` exits with ${expectedExit}, not ${code}.`);
  }

  claim(text: string, holds: boolean): void {
    if (!holds) throw this.#disproved(text);
    this.claims.push(text);
    this.tell(`${paint('green', '✔')} ${text}`);
  }

  /** For what Kubernetes brings about in its own time. Gives the first truthy answer, or else the last. */
  async eventually<T>(look: () => Promise<T>): Promise<T> {
    const deadline = Date.now() + SETTLE_MS;
    for (;;) {
      const answer = await look();
      if (answer || Date.now() > deadline) return answer;
      await sleep(200, undefined, { signal: this.#served.interrupted });
    }
  }

  /** Looks ten times a second while `work` runs, and gives all that it saw. */
  async sampling<T>(look: () => Promise<T>, work: () => Promise<void>): Promise<T[]> {
    const samples: T[] = [];
    let isWorking = true;
    const sample = async (): Promise<void> => {
      while (isWorking) {
        samples.push(await look());
        await sleep(100);
      }
    };
    await Promise.all([sample(), work().finally(() => (isWorking = false))]);
    return samples;
  }

  #disproved(claim: string): CommandError {
    return new CommandError('ClaimFailed', `This is not true: ${claim}`, { facts: { claims: this.claims } });
  }
}
