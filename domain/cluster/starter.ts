// The spec that `init --new` writes.

const STARTER_K3S = 'v1.35.4+k3s1';

export function starterSpec(name: string, address: string): string {
  return `# \`fleetwright create -f FILE\` shows what this costs, and asks. \`fleetwright get spec -f FILE\` shows every default.
apiVersion: fleetwright/v1
name: ${JSON.stringify(name)}
k3s: { version: ${STARTER_K3S} }
api:
  allowedRanges: [${address}] # Who may reach the API: this machine. No other port is open.
controlPlane:
  count: 3 # Outlasts the loss of one. 1 will do for a trial.
  serverTypes: [cx23, cpx22] # The second is for when the first is sold out.
  locations: [fsn1, nbg1, hel1]
  spread: true # No two on one physical machine.
  k3sConfig: { disable: [traefik] } # It would buy a public load balancer.
pools:
  workers: { count: 2, serverTypes: [cx23, cpx22], locations: [fsn1, nbg1] }
limits: { hosts: 10, monthlyCost: 150, change: 3 } # So that a typing error buys or removes little.
`;
}
