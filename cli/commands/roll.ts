import type { Input } from '../../contract/inputs.ts';
import { launch, type LaunchOptions } from '../launch.ts';

type RollOptions = LaunchOptions & Pick<Input<'roll-worker'>, 'node' | 'data' | 'force'>;

export function worker({ node, data, force, ...options }: RollOptions): Promise<number> {
  return launch('roll-worker', { node, data, force }, options);
}

export function controlPlane({ node, data, force, ...options }: RollOptions): Promise<number> {
  return launch('roll-control-plane', { node, data, force }, options);
}
