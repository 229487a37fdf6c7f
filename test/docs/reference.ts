// The generated parts of the reference: the spec's fields, and the commands.
import type { Command, Option } from 'commander';
import { grouped } from '../../contract/collections.ts';
import type { JsonSchema } from '../../contract/spec/json-schema.ts';

const code = (text: unknown) => `\`${text}\``;
const either = (values: unknown[]) => new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(values.map(code));

function table(heading: string, head: string[], rows: string[][]) {
  const lines = [head, head.map(() => '-'), ...rows].map((cells) => cells.map((cell) => cell.replaceAll('|', '\\|')));
  return `### ${heading}\n\n${lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n')}\n`;
}

/** Of a mapping, or of each item of a list. */
function fieldsOf(schema: JsonSchema) {
  const { properties = {}, required = [] } = (schema.items ?? schema) as JsonSchema;
  return Object.entries(properties as Record<string, JsonSchema>).map(([key, field]) => ({
    key,
    field,
    fallback: required.includes(key) ? 'required' : defaultOf(field),
  }));
}

function defaultOf({ default: value }: JsonSchema) {
  if (typeof value !== 'object') return value === undefined ? '' : code(value);
  return Object.entries(value!)
    .map((pair) => code(pair.join(': ')))
    .join(', ');
}

const choicesOf = (field: JsonSchema) => field.enum && either(field.enum);

/** A field that has no description is named in its parent's row. Fields that have been listed are not listed again. */
function fieldRows(fields: ReturnType<typeof fieldsOf>, listed: Map<string, string>, prefix = ''): string[][] {
  return fields.flatMap(({ key, field, fallback }) => {
    const path = prefix + key;
    const children = fieldsOf(field);
    const row = (more?: string) => [code(path), fallback, [field.description, more].filter(Boolean).join(' ')];
    if (children.length === 0) return [row(field.enum && `Takes ${choicesOf(field)}.`)];

    const earlier = listed.get(JSON.stringify(children));
    if (earlier) return [row(`Written like ${code(earlier)}.`)];
    listed.set(JSON.stringify(children), path);
    const plain = children.filter((child) => !child.field.description && fieldsOf(child.field).length === 0);
    const names = plain.map((child) => {
      const facts = [choicesOf(child.field), child.fallback.replace(/^`/, 'default `')].filter(Boolean).join('; ');
      return code(child.key) + (facts && ` (${facts})`);
    });
    const own = row(plain.length > 0 ? `Fields: ${names.join(', ')}.` : undefined);
    const others = children.filter((child) => !plain.includes(child));
    return [...(own[2] ? [own] : []), ...fieldRows(others, listed, `${path}${field.items ? '[]' : ''}.`)];
  });
}

export function specReference(schema: JsonSchema) {
  const { pools, controlPlane } = schema.properties as Record<string, JsonSchema>;
  const listed = new Map<string, string>();
  const rowsOf = (each: JsonSchema) => fieldRows(fieldsOf(each), new Map());
  const pool = fieldRows(fieldsOf(pools.additionalProperties as JsonSchema), listed);
  const cluster = fieldsOf(schema).map((each) =>
    each.field === controlPlane ? { ...each, field: { description: controlPlane.description } } : each,
  );
  const members = rowsOf(controlPlane);
  const missing = pool.filter(([path]) => !path.includes('[]') && !members.some(([other]) => other === path));
  const head = ['Field', 'Default', 'Meaning'];
  return [
    table('At the top', head, fieldRows(cluster, listed)),
    table('In a pool', head, pool),
    table('In controlPlane', head, [
      ...members.filter((row) => !pool.some((other) => other.join() === row.join())),
      [missing.map(([path]) => path).join(', '), '', "Not allowed. Every other field is a pool's."],
    ]),
  ].join('\n');
}

function meaningOf({ description, argChoices, defaultValue, mandatory }: Option) {
  const facts = [argChoices && either(argChoices), description, defaultValue && `default: ${defaultValue}`];
  return [mandatory && 'required', ...facts].filter(Boolean).join('; ');
}

/** The commands that do something, each with its name as it is typed. */
export function leavesOf(parent: Command): [name: string, command: Command][] {
  return parent.commands.flatMap((command) =>
    command.commands.length > 0
      ? leavesOf(command).map(([name, leaf]): [string, Command] => [`${command.name()} ${name}`, leaf])
      : [[command.name(), command]],
  );
}

/** An option that several commands have alike is explained once, at the end. */
export function commandReference(program: Command) {
  const leaves = leavesOf(program);
  const all = leaves.flatMap(([, { options }]) => options);
  const rowOf = (option: Option) => [code(option.flags), meaningOf(option)];
  const textOf = (option: Option) => rowOf(option).join();
  const alike = [...grouped(all, textOf).values()].filter(({ length }) => length > 1);
  // Of the meanings that one flag has, the most common comes last, and so stays.
  const shared = new Map(alike.sort((a, b) => a.length - b.length).map(([option]) => [option.long!, option]));
  const isShared = (option: Option) => shared.has(option.long!) && textOf(shared.get(option.long!)!) === textOf(option);
  const groupOf = (command: Command) => (command.parent === program ? command : command.parent!).helpGroup();

  const commandRow = ([name, command]: [string, Command]) => {
    const args = command.registeredArguments.map((arg) => (arg.required ? arg.name() : `[${arg.name()}]`));
    const options = command.options
      .filter(({ long }) => long !== '--json')
      .map((option) => (isShared(option) ? code(option.long) : `${code(option.flags)} (${meaningOf(option)})`));
    return [code([name, ...args.map((arg) => arg.toUpperCase())].join(' ')), command.description(), options.join(', ')];
  };
  const groups = [...new Set(leaves.map(([, command]) => groupOf(command)))];
  return [
    ...groups.map((group) =>
      table(
        group.replace(/:$/, ''),
        ['Command', 'Does', 'Options'],
        leaves.filter(([, command]) => groupOf(command) === group).map(commandRow),
      ),
    ),
    table('Shared options', ['Option', 'Means'], [...shared.values()].reverse().map(rowOf)),
  ].join('\n');
}
