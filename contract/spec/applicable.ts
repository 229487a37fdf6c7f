// The checks of a spec that is about to be applied. A stored one is read with `specSchema`, so that it always opens.
import { own } from '../collections.ts';
import { Failure } from '../failures.ts';
import { didYouMean } from '../text/near-match.ts';
import { effectiveSpec } from './effective.ts';
import { describeFault, type SpecFault } from './fault.ts';
import { hookFaults } from './hook-access.ts';
import { parseSpec, type Spec, specSchema } from './spec.ts';

function orderFaults({ rollout, pools }: Spec): SpecFault[] {
  const [order, names] = [rollout?.order ?? [], Object.keys(pools)];
  return order.flatMap((name, index) => {
    const path = ['rollout', 'order', index];
    if (!names.includes(name)) return [{ path, message: `the spec has no pool ${name}.${didYouMean(name, names)}` }];
    return order.indexOf(name) < index ? [{ path, message: `${name} is listed twice.` }] : [];
  });
}

function renameFaults(spec: Spec): SpecFault[] {
  const { pools } = effectiveSpec(spec);
  return Object.entries(pools).flatMap(([name, { renamedFrom }]) => {
    if (renamedFrom === undefined) return [];
    const path = ['pools', name, 'renamedFrom'];
    if (own(pools, renamedFrom)) return [{ path, message: `the spec still has a pool ${renamedFrom}.` }];
    const first = Object.keys(pools).find((each) => pools[each]?.renamedFrom === renamedFrom);
    return first === name ? [] : [{ path, message: `pool ${first} takes the hosts of ${renamedFrom} already.` }];
  });
}

function faultsIn(spec: Spec): SpecFault[] {
  return [...hookFaults(spec), ...orderFaults(spec), ...renameFaults(spec)];
}

/** For a spec in a workflow's input, which `validate` may never have seen. */
export function assertApplicableSpec(written: unknown): void {
  const faults = faultsIn(parseSpec(written));
  if (faults.length > 0) throw new Failure('InvalidSpec', faults.map(describeFault).join(' '));
}

export const applicableSpecSchema = specSchema.superRefine(
  (spec, context) => faultsIn(spec).forEach((fault) => context.addIssue({ code: 'custom', ...fault })),
  // After another mistake, parts of the value are still as they were written.
  { when: ({ issues }) => issues.length === 0 },
);
