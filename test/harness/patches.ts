/** Whether a merge patch, a whole object or a JSON patch gives the field at `keys` this value. */
export function setsValue(body: unknown, keys: string[], wanted: unknown): boolean {
  if (Array.isArray(body)) {
    return body.some(({ op, path, value }) => {
      const given = `${path}`.split('/').slice(1);
      const isAbove = given.every((key, index) => key.replaceAll('~1', '/') === keys[index]);
      return op !== 'test' && isAbove && valueAt(value, keys.slice(given.length)) === wanted;
    });
  }
  return valueAt(body, keys) === wanted;
}

export function cordons(body: unknown) {
  return setsValue(body, ['spec', 'unschedulable'], true);
}

function valueAt(object: unknown, keys: string[]) {
  return keys.reduce((inner, key) => (inner as Record<string, unknown> | undefined)?.[key], object);
}
