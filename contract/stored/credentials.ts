// The keys of a cluster that fleetwright has created, as they are kept on the worker's disk.

import { z } from 'zod';
import { extensible, versioned } from './versions.ts';

const keyPair = extensible({ certificate: z.string(), key: z.string() });

const latestCredentials = extensible({
  format: z.number(),
  /** Random. The label `creation` has it, which tells whose keys a cluster in the project has. */
  id: z.string(),
  serverToken: z.string(),
  serverCa: keyPair,
  clientCa: keyPair,
  admin: keyPair,
});

export const CREDENTIALS_FORMAT = versioned(latestCredentials, []);

export type Credentials = z.output<typeof latestCredentials>;
export type KeyPair = Credentials['admin'];
