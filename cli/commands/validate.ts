import { Failure } from '../../contract/failures.ts';
import { effectiveSpec } from '../../contract/spec/effective.ts';
import { tooManyHosts } from '../../contract/spec/limits.ts';
import { counted } from '../../contract/text/words.ts';
import { checkUserData } from '../../domain/pool/feasibility.ts';
import { EXIT } from '../errors.ts';
import { type JsonOption, show } from '../output.ts';
import { readSpecFile } from '../spec-file.ts';

export async function run(options: JsonOption & { file: string }): Promise<number> {
  const { spec } = await readSpecFile(options.file, 'apply');
  const pools = Object.entries(effectiveSpec(spec).pools);
  const faults = pools.flatMap(([name, pool]) => {
    try {
      checkUserData(spec, name, pool);
      return [];
    } catch (error) {
      if (error instanceof Failure) return [`${options.file}: ${error.message}`];
      throw error;
    }
  });
  if (faults.length > 0) throw new Failure('InvalidSpec', faults.join('\n'));

  const hosts = pools.reduce((total, [, pool]) => total + pool.count, 0);
  const exceeded = tooManyHosts(hosts, spec.limits);
  if (exceeded)
    throw new Failure(exceeded.type, `${options.file}: ${exceeded.message} Lower them, or raise the limit.`);
  const members = spec.controlPlane?.count ?? 0;
  const workers = `${counted(hosts - members, members > 0 ? 'worker' : 'host')} in ${counted(Object.keys(spec.pools).length, 'pool')}`;
  const size = members > 0 ? `${counted(members, 'control-plane host')}, and ${workers}` : workers;
  show(options, spec, ({ name }) => `The spec is valid: cluster ${name}, with ${size}.`);
  return EXIT.success;
}
