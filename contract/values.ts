// Values that the spec, the results and the two APIs have in common.

export type Labels = Record<string, string>;

export type Architecture = 'x86' | 'arm';

export const ARCHITECTURES = ['x86', 'arm'] as const;

export interface Taint {
  key: string;
  value: string;
  effect: string;
}

export function taintId(taint: Pick<Taint, 'key' | 'effect'>): string {
  return `${taint.key}:${taint.effect}`;
}

export type ImageIds = Partial<Record<Architecture, number | undefined>>;

/** What is done to a host that keeps its server. */
export const IN_PLACE_OPERATIONS = ['reboot', 'rebuild', 'upgrade'] as const;
export type InPlaceOperation = (typeof IN_PLACE_OPERATIONS)[number];

/** Whether the host comes back with its Node and the data on its disk. */
export function keepsDisk(operation: InPlaceOperation | undefined): operation is 'reboot' | 'upgrade' {
  return operation === 'reboot' || operation === 'upgrade';
}

export const RESTART_METHODS = ['replace', 'rebuild', 'reboot'] as const;
export type RestartMethod = (typeof RESTART_METHODS)[number];
