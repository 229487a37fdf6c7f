// The stored spec as it stands today.
import { CONTROL_PLANE } from '../../contract/names.ts';
import type { ControlPlane } from '../../contract/spec/control-plane.ts';
import type { WrittenSpec } from '../../contract/spec/spec.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { currentCounts } from './count.ts';

/** As written, but with the current counts, so that applying it changes nothing. */
export function currentSpec(record: ClusterRecord): WrittenSpec {
  const counts = currentCounts(record);
  const pools = Object.entries(record.spec.pools).map(([name, pool]) => [name, { ...pool, count: counts.get(name) }]);
  const spec = { ...record.spec, pools: Object.fromEntries(pools) as WrittenSpec['pools'] } as WrittenSpec;
  const count = counts.get(CONTROL_PLANE) as ControlPlane['count'];
  return spec.controlPlane ? { ...spec, controlPlane: { ...spec.controlPlane, count } } : spec;
}
