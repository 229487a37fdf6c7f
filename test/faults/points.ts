// Names a request in terms that stay the same from run to run.
import type { Exchange } from '../harness/index.ts';

interface Point {
  /** Such as `runPreflight #2`. The rounds of a wait are one step. */
  step: string;
  /** Such as `runPreflight #2: hetzner GET /servers/ID #1`. */
  name: string;
  /** The same when a retry of the activity makes the request again. */
  place: string;
}

function kindOf({ api, method, path, query }: Exchange) {
  const general = path
    .replace(/(workers|control-plane)-([\da-f]{7}|\d\b)/, 'HOST')
    .replace(/\/\d+/, '/ID')
    .replace(/(bootstrap-token|web|fleetwright-upgrade|fleetwright-member-removal)-[\w-]+/, '$1');
  return `${api} ${query.has('watch') ? 'WATCH' : method} ${general}`;
}

/** For one run. It has to see each request once, in order. */
export function pointNamer() {
  const counts = new Map<string, number>();
  const count = (key: string) => counts.set(key, (counts.get(key) ?? 0) + 1).get(key);
  const steps = new Map<string, string>();
  let last = { type: '', step: '' };

  return (exchange: Exchange): Point | undefined => {
    const { activity } = exchange;
    if (activity === undefined) return undefined;
    const { type, id, attempt } = activity;
    if (!steps.has(id)) {
      if (type !== last.type) last = { type, step: `${type} #${count(type)}` };
      steps.set(id, last.step);
    }
    const [step, kind] = [steps.get(id)!, kindOf(exchange)];
    return {
      step,
      name: `${step}: ${kind} #${count(`${step} ${kind}`)}`,
      place: `${id} ${kind} ${count(`${id} ${attempt} ${kind}`)}`,
    };
  };
}
