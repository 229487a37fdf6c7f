/** A mistake in a spec that the schema of its field cannot see. */
export interface SpecFault {
  path: (string | number)[];
  message: string;
}

export function describeFault({ path, message }: SpecFault): string {
  return `${path.join('.')}: ${message}`;
}
