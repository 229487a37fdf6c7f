import type { Input } from '../../contract/inputs.ts';
import { launch, type LaunchOptions } from '../launch.ts';

export function hold(options: LaunchOptions & Pick<Input<'hold-host'>, 'node' | 'for' | 'message'>): Promise<number> {
  const { node, message } = options;
  return launch('hold-host', { node, for: options.for, message }, options);
}

export function release(options: LaunchOptions & { node: string }): Promise<number> {
  return launch('release-host', { node: options.node }, options);
}
