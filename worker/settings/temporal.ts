// Which Temporal the worker uses.
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { NativeConnectionOptions } from '@temporalio/worker';
import { readConnectConfig } from '../../client/settings/temporal.ts';
import { SettingsError, variable } from '../../client/settings/variables.ts';
import { port } from './values.ts';

export interface TemporalTarget {
  namespace: string;
  connection: NativeConnectionOptions & { address: string };
}

export interface LocalTemporal {
  dataDir: string;
  port: number;
  uiPort: number;
}

export type TemporalSettings = ({ is: 'configured' } & TemporalTarget) | ({ is: 'local' } & LocalTemporal);

export function dataDirOf(env: NodeJS.ProcessEnv): string {
  const stateHome = env.XDG_STATE_HOME || join(env.HOME || homedir(), '.local', 'state');
  return env.FLEETWRIGHT_DATA_DIR || join(stateHome, 'fleetwright');
}

export function readTemporalSettings(env: NodeJS.ProcessEnv): TemporalSettings {
  const { namespace = 'default', connectionOptions } = readConnectConfig(env);
  const { address, apiKey, tls } = connectionOptions;
  if (address) return { is: 'configured', namespace, connection: { ...connectionOptions, address } };
  if (apiKey || tls || namespace !== 'default')
    throw new SettingsError('A namespace, an API key or TLS is set for Temporal, but TEMPORAL_ADDRESS is not.');

  return {
    is: 'local',
    dataDir: dataDirOf(env),
    port: variable(env, 'FLEETWRIGHT_LOCAL_PORT', port.default(7233)),
    uiPort: variable(env, 'FLEETWRIGHT_LOCAL_UI_PORT', port.default(8233)),
  };
}
