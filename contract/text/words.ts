// Small pieces of the sentences that operators read.

/** The first few, and how many more. */
export function capped(items: readonly string[], most = 5, separator = ', '): string {
  const rest = items.length - most;
  return items.slice(0, most).join(separator) + (rest > 0 ? `${separator}and ${rest} more` : '');
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** `namespace/name`, or the name alone. */
export function qualified(object: { namespace?: string | undefined; name: string }): string {
  return object.namespace ? `${object.namespace}/${object.name}` : object.name;
}

/** As JSON and YAML write it, such as `\u200b`. */
export function asEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** As an ISO time, to the second. */
export function isoTime(time: number | string): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
}
