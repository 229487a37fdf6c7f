// Asks Hetzner itself, so that no check rests on fleetwright's word.

export const HETZNER = 'https://api.hetzner.cloud/v1';
export const endpoint = (process.env.HCLOUD_ENDPOINT || HETZNER).replace(/\/$/, '');

const KINDS = [
  ...['servers', 'volumes', 'networks', 'firewalls', 'load_balancers', 'placement_groups'],
  ...['certificates', 'floating_ips', 'primary_ips', 'ssh_keys', 'images?type=snapshot', 'images?type=backup'],
];

/** The first page, which holds all that the suite makes. */
export async function list(kind) {
  const headers = { authorization: `Bearer ${process.env.HCLOUD_TOKEN.trim()}` };
  const response = await fetch(`${endpoint}/${kind}`, { headers, signal: AbortSignal.timeout(20_000) });
  if (!response.ok) throw new Error(`Hetzner answered ${response.status} to the request for ${kind}.`);
  return (await response.json())[kind.split('?')[0]];
}

export async function contentsOf() {
  const held = [];
  for (const kind of KINDS)
    for (const { name, description } of await list(kind)) held.push(`${kind.split('?')[0]} ${name ?? description}`);
  return held;
}
