import type { Input } from '../../contract/inputs.ts';
import { launch, type LaunchOptions } from '../launch.ts';

export function reboot(options: LaunchOptions & { node: string }): Promise<number> {
  return launch('reboot-host', { node: options.node }, options);
}

export function rebuild(options: LaunchOptions & Pick<Input<'rebuild-host'>, 'node' | 'data'>): Promise<number> {
  const { node, data } = options;
  return launch('rebuild-host', { node, data }, options);
}
