// Adopts a control plane without asking, for a sandbox and for tests.
import type { Apis } from '../../activities/runtime/context.ts';
import { CONTROL_PLANE } from '../../contract/names.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { adoptHost, planAdoption } from './adopt-host.ts';

/** As `adopt --pool control-plane --yes`. Gives the names of the Nodes that it changed. */
export async function adoptControlPlane(apis: Apis, spec: Spec): Promise<string[]> {
  const adoption = await planAdoption(apis, spec, { hosts: [], pool: CONTROL_PLANE, controlPlane: true });
  const todo = adoption.hostAdoptions.filter(({ action }) => action !== 'none');
  for (const hostAdoption of todo) await adoptHost(apis, adoption, hostAdoption);
  return todo.map(({ host }) => host.node.name);
}
