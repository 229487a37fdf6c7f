// From an empty project to three members and 100 workers, with k3s's own timings.
import { K3S_TIMING } from '../dist/sandbox/index.js';
import { inWorld, until } from './world.mjs';

const [BOOT, STABLE, MEMBERS, WORKERS] = [30, 30, 3, 100];
const PROMOTION = K3S_TIMING.tickMs / 1000;
/** The first member has nobody to promote it. */
const FLOOR = Math.max(2 * (BOOT + STABLE), MEMBERS * (BOOT + STABLE) + (MEMBERS - 1) * PROMOTION);

export function create() {
  const timing = { ...K3S_TIMING, heartbeatMs: 10_000, leaseSeconds: 40 };
  return inWorld({ empty: true, bootSeconds: BOOT, timing }, async (world) => {
    const spec = {
      ...world.spec({ count: WORKERS }, { stable: `${STABLE}s` }),
      k3s: { version: world.k3sVersion },
      hetzner: {},
      api: { allowedRanges: '127.0.0.1' },
      controlPlane: { count: MEMBERS, serverTypes: 'cx23', locations: ['fsn1', 'nbg1', 'hel1'] },
    };
    const started = performance.now();
    const run = await world.start('create-cluster', { spec });
    const ready = () => world.servers().filter(({ labels }) => labels['fleetwright/state'] === 'member');
    await Promise.race([until(() => ready().length >= MEMBERS + WORKERS), run.result()]);
    const [seconds, requests] = [(performance.now() - started) / 1000, world.hetzner.requests.length];
    await run.result();
    return {
      s: seconds,
      'times the floor': seconds / FLOOR,
      'requests a host': requests / (MEMBERS + WORKERS),
      'with the first server replaced, s': (performance.now() - started) / 1000,
    };
  });
}
