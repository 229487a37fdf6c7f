// Asks for `limits` in a spec that has none, since nothing else stops a mistyped count.
import { effectiveSpec } from '../../contract/spec/effective.ts';
import { suggestedLimits } from '../../contract/spec/limits.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { type Finding, ok, warning } from './finding.ts';

export function checkLimits(spec: Spec): Finding {
  const { limits = {}, pools } = effectiveSpec(spec);
  const missing = (['hosts', 'monthlyCost', 'change'] as const).filter((name) => limits[name] === undefined);
  // Either of the two bounds the size.
  if (limits.change !== undefined && missing.length < 2) {
    const set = Object.entries(limits).map(([name, value]) => `${name}: ${value}`);
    return ok('limits', `The spec has limits (${set.join(', ')}).`);
  }
  const hosts = Object.values(pools).reduce((total, { count }) => total + count, 0);
  const example = Object.entries({ ...suggestedLimits(hosts, undefined), ...limits });
  return warning(
    'limits',
    `The spec has no ${missing.map((name) => `limits.${name}`).join(' or ')}, so a mistyped count could be carried out.`,
    `Write \`limits: { ${example.map(([name, value]) => `${name}: ${value}`).join(', ')} }\` in the spec, and apply it. monthlyCost bounds the bill too.`,
  );
}
