// The settings that k3s compares between a joining server and the one that it joins.
type Config = Record<string, unknown>;

const DEFAULTS = {
  'cluster-cidr': '10.42.0.0/16',
  'service-cidr': '10.43.0.0/16',
  'cluster-domain': 'cluster.local',
  'flannel-backend': 'vxlan',
  'egress-selector-mode': 'agent',
  'secrets-encryption-provider': 'aescbc',
  'disable-cloud-controller': 'false',
  'disable-helm-controller': 'false',
  'disable-network-policy': 'false',
  'embedded-registry': 'false',
  'flannel-external-ip': 'false',
  'flannel-ipv6-masq': 'false',
  'secrets-encryption': 'false',
  'supervisor-metrics': 'false',
};

/** The flags whose values differ. */
export function criticalMismatches(cluster: Config, joining: Config): string[] {
  const [theirs, ours] = [criticalValues(cluster), criticalValues(joining)];
  return Object.keys(theirs).filter((flag) => theirs[flag] !== ours[flag]);
}

function criticalValues(config: Config): Record<string, string> {
  const given = (flag: string): string[] =>
    [config[flag] ?? []]
      .flat()
      .flatMap((item) => (typeof item === 'string' ? item : JSON.stringify(item)).split(','))
      .map((item) => item.trim());
  const values = Object.fromEntries(
    Object.entries(DEFAULTS).map(([flag, otherwise]) => [flag, given(flag).join() || otherwise]),
  );
  // The tenth address of each service range.
  const dns = values['service-cidr']?.replace(/\.0\/\d+/g, '.10').replace(/::\/\d+/g, '::a') ?? '';
  return {
    ...values,
    'cluster-dns': given('cluster-dns').join() || dns,
    'disable=servicelb': `${given('disable').includes('servicelb')}`,
  };
}
