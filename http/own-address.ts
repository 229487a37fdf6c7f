// The address from which this machine's requests reach the internet.

import axios from 'axios';
import { z } from 'zod';
import { exchange, type Scope, validated } from './request.ts';

const TIMEOUT_MS = 5000;

/** Over IPv4 and through no proxy, as the API of a created cluster is reached. */
export async function ownAddress(url: string, scope: Scope = {}): Promise<string> {
  const what = `The request for this machine's own address to ${new URL(url).host}`;
  const config = {
    url,
    family: 4,
    proxy: false,
    responseType: 'text',
    validateStatus: null,
    headers: { Accept: 'text/plain' },
  } as const;
  const { data } = await exchange(axios, config, { what, timeoutMs: TIMEOUT_MS, scope });
  return validated(z.string().trim().pipe(z.ipv4()), data, what);
}
