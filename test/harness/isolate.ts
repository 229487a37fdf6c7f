// Runs before every test file: nothing in the developer's environment may lead a test to a real system.
import { devNull } from 'node:os';
import { withoutRealSettings } from '../../sandbox/environment.ts';

const kept = ['HCLOUD_OPENAPI', 'HCLOUD_CLI', ...Object.keys(withoutRealSettings(process.env))];
for (const name of Object.keys(process.env)) {
  if (!kept.includes(name) || /^(https?|all)_proxy$/i.test(name)) delete process.env[name];
}

// Left unset, each of these has a default that is real.
Object.assign(process.env, {
  FLEETWRIGHT_ADDRESS_URL: 'http://127.0.0.1:0/address',
  FLEETWRIGHT_DATA_DIR: devNull,
  HCLOUD_ENDPOINT: 'http://127.0.0.1:0/v1',
  KUBECONFIG: devNull,
  TEMPORAL_ADDRESS: '127.0.0.1:0',
  TEMPORAL_CONFIG_FILE: devNull,
});
