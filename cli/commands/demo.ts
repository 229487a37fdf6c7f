import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { writeEnvFile } from '../../sandbox/index.ts';
import { Stage } from '../demo/stage.ts';
import { runDemo } from '../demo/story.ts';
import { CommandError, EXIT } from '../errors.ts';
import { type JsonOption, paint, print, printJson, say } from '../output.ts';
import { emptyProject, invitation, untilAborted, withSandbox } from '../served-sandbox.ts';
import { span } from '../text/units.ts';

const OPENING = `${paint('bold', 'fleetwright, on a sandbox')}
Temporal, the Kubernetes control plane and the worker are real. Hetzner's API and the machines are simulated.
Nothing is bought, and all of it stays on this machine. Each ✔ is checked against the two APIs.`;

export async function run({ keep = false, json }: JsonOption & { keep?: boolean }): Promise<number> {
  const started = Date.now();
  const tell = json ? say : print;
  const dir = await mkdtemp(join(tmpdir(), 'fleetwright-demo-'));
  let keepsLogs = false;
  process.once('exit', () => keepsLogs || rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));

  tell(OPENING);
  say(paint('dim', 'Starting the sandbox…'));
  return withSandbox(emptyProject, { dir, worker: true, bootSeconds: 1 }, async (served) => {
    const { sandbox, interrupted } = served;
    const stage = new Stage(served, { tell, showsResultsOn: json ? process.stderr : process.stdout });
    say(paint('dim', `Watch it in Temporal's Web UI: ${sandbox.temporal.uiUrl ?? 'off'}`));
    try {
      await runDemo(stage, { keep });
    } catch (error) {
      if (interrupted.aborted)
        throw new CommandError('Interrupted', 'The demo has stopped.', { exitCode: EXIT.interrupted });
      keepsLogs = true;
      say(`The logs are kept in ${dir}.`);
      throw error;
    }
    tell(paint('bold', `\nAll ${stage.claims.length} claims held, in ${span(Date.now() - started)}.`));
    const env = keep ? await writeEnvFile(sandbox) : undefined;
    if (json) printJson({ claims: stage.claims, env, ui: keep ? sandbox.temporal.uiUrl : undefined });
    if (keep) {
      const commands = [
        'kubeconfig > "$KUBECONFIG"',
        'status',
        'add-node workers',
        'schedule set --every 30s',
        'history',
      ];
      tell(
        [
          '',
          ...invitation(
            sandbox,
            commands.map((command) => `fleetwright ${command}`),
          ),
        ].join('\n'),
      );
      await untilAborted(interrupted);
    } else tell('To try it yourself afterwards: `npm start -- --keep`, or `fleetwright demo --keep`.');
    return EXIT.success;
  });
}
