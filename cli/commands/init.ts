import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { parseSpecFile } from '../../contract/spec/file.ts';
import { clusterName } from '../../contract/spec/values.ts';
import { describeIssues } from '../../contract/text/issues.ts';
import { capped, messageOf } from '../../contract/text/words.ts';
import { type Draft, draftSpec } from '../../domain/adoption/draft.ts';
import { specText } from '../../domain/adoption/spec-text.ts';
import { starterSpec } from '../../domain/cluster/starter.ts';
import { ownAddress } from '../../http/own-address.ts';
import { addressUrlOf } from '../../worker/settings/clusters.ts';
import { discover, openAccess } from '../access.ts';
import { readExtras } from '../adoption/extras.ts';
import { EXIT, usageError } from '../errors.ts';
import { cleaned, type JsonOption, paint, print, printJson, say, warn } from '../output.ts';

export interface InitOptions extends JsonOption {
  cluster?: string;
  /** Default: standard output. */
  output?: string;
  controlPlane?: boolean;
  new?: boolean;
}

function refusal(file: string): Error {
  return usageError(`${file} exists, and init never overwrites a file. Name another with --output.`);
}

function summary({ spec, hosts, leftAlone, notes, handover }: Draft, file: string | undefined): string[] {
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [paint('bold', title), ...lines.map((line) => `  - ${line}`), ''] : [];
  return [
    ...section(
      'Pools',
      Object.entries(hosts).map(([pool, names]) => `${pool}: ${capped(names) || 'no hosts'}`),
    ),
    ...section(
      'Left alone',
      leftAlone.map(({ name, reason }) => `${name}: ${reason}`),
    ),
    ...section(
      'To check',
      notes.map(({ path, text }) => `${path.join('.')}: ${text}`),
    ),
    ...section('Before you adopt', handover),
    ...(spec.controlPlane ? [] : ['With --control-plane, the spec describes the control plane too.']),
    `${file ? `Wrote ${file}. ` : ''}Nothing in the cluster was changed. Read the spec, then: fleetwright adopt -f ${file ?? 'FILE'}${spec.controlPlane ? ' --control-plane' : ''}`,
  ];
}

async function write(text: string, file: string | undefined, { json }: JsonOption): Promise<void> {
  if (file !== undefined) {
    await writeFile(file, text, { flag: 'wx' }).catch((cause: NodeJS.ErrnoException) => {
      throw cause.code === 'EEXIST' ? refusal(file) : usageError(`${file} cannot be written: ${messageOf(cause)}.`);
    });
  } else if (!json) print(text.trimEnd());
}

async function writeStarter(name: string, file: string | undefined, options: JsonOption): Promise<number> {
  const address = await ownAddress(addressUrlOf(process.env)).catch((error: unknown) => {
    warn([`${messageOf(error)}. Put this machine's address into api.allowedRanges.`]);
    return 'YOUR-ADDRESS';
  });
  const text = starterSpec(name, address);
  await write(text, file, options);
  if (options.json) printJson({ file: file ?? null, text });
  else say(`${file ? `Wrote ${file}. ` : ''}Read the spec, then: fleetwright create -f ${file ?? 'FILE'}`);
  return EXIT.success;
}

export async function run({ cluster, output, controlPlane, json, new: isNew }: InitOptions): Promise<number> {
  const { error } = clusterName.optional().safeParse(cluster);
  if (error) throw usageError(`--cluster: ${describeIssues(error)}.`);
  const file = output === '-' ? undefined : output;
  if (file !== undefined && existsSync(file)) throw refusal(file);

  if (isNew) return writeStarter(cluster ?? 'main', file, { json });

  const access = openAccess(cluster);
  const [seen, extras] = await Promise.all([discover(access), readExtras(access, controlPlane)]);
  const draft = draftSpec(seen, extras, cluster ?? access.name);
  const text = specText(draft);
  await write(text, file, { json });
  // Validate only after the write: a draft with one mistake to mend is worth more than none.
  parseSpecFile(text, file ?? '<stdout>');

  if (json) printJson({ file: file ?? null, ...draft });
  else say(summary(cleaned(draft), file).join('\n'));
  return EXIT.success;
}
