import { messageOf } from '../../contract/text/words.ts';

type Check =
  | 'temporal'
  | 'worker'
  | 'settings'
  | 'token'
  | 'kubernetes'
  | 'rights'
  | 'identity'
  | 'etcd'
  | 'spec'
  | 'limits'
  | 'autoscaler'
  | 'schedules'
  | 'trial';

export type Finding = { check: Check; message: string } & (
  { status: 'ok' | 'skipped' } | { status: 'warning' | 'failed'; fix: string[] }
);

export function ok(check: Check, message: string): Finding {
  return { check, status: 'ok', message };
}

export function skipped(check: Check, message: string): Finding {
  return { check, status: 'skipped', message };
}

export function warning(check: Check, message: string, ...fix: string[]): Finding {
  return { check, status: 'warning', message, fix };
}

export function failed(check: Check, cause: unknown, ...fix: string[]): Finding {
  return { check, status: 'failed', message: messageOf(cause), fix };
}

export function hasFailed(findings: readonly Finding[]): boolean {
  return findings.some(({ status }) => status === 'failed');
}
